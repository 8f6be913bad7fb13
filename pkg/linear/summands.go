package linear

import (
	"fmt"
	"slices"

	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// Summands writes E[sum(f)], E[mean(f)] or E[dot(a, b)] as the sum of the means of some elements, over
// a divisor. Each element may then be integrated alone. For any other quantity it returns nil.
func Summands(j *model.Joint, q model.Statistic) (elements *model.Expr, divisor float64) {
	text := q.Text
	e, _ := syntax.Parse(text)
	mean, ok := e.(*syntax.Index)
	if !ok || q.Kind != model.Mean || !q.Of.IsScalar() {
		return nil, 0
	}
	e = mean.At
	for name, isName := e.(*syntax.Name); isName; name, isName = e.(*syntax.Name) {
		i := slices.IndexFunc(j.Study.Defines, func(d study.Entry) bool { return d.Name == name.Name })
		if i < 0 {
			return nil, 0
		}
		text = j.Study.Defines[i].Text
		e, _ = syntax.Parse(text)
	}
	total, ok := e.(*syntax.Call)
	if !ok || slices.ContainsFunc(j.Study.Models, func(m study.Model) bool { return m.Name == total.Name }) {
		return nil, 0
	}
	var err error
	switch arg := func(i int) string { return total.Args[i].Where().Of(text) }; {
	case total.Name == "dot":
		elements, err = j.Formula(fmt.Sprintf("(%s)*(%s)", arg(0), arg(1)))
	case len(total.Args) == 1 && (total.Name == "sum" || total.Name == "mean"):
		elements, err = j.Formula(arg(0))
	}
	if elements == nil || err != nil {
		return nil, 0
	}
	if total.Name == "mean" {
		return elements, float64(elements.Len())
	}
	return elements, 1
}
