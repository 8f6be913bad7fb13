package constraints_test

import (
	"fmt"
	"math"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// A kind from outside the package is made of the conditions that solvers know.
func init() {
	constraints.Register(constraints.Kind{
		Usage: "median(f, m)",
		Read: func(call constraints.Call) (constraints.Constraint, error) {
			f, err := call.Term(call.Args[0])
			if err != nil {
				return nil, err
			}
			m, err := call.Number(call.Args[1])
			g := call.Model.Graph
			return constraints.Join(call.Name,
				constraints.NewMoment(call.Name, g.Compare(formula.LessOrEqual, f.Node, g.Const(m)), 0.5, math.Inf(1)),
				constraints.NewMoment(call.Name, g.Compare(formula.GreaterOrEqual, f.Node, g.Const(m)), 0.5, math.Inf(1)),
			), err
		},
	})
}

func ExampleRegister() {
	for _, constraint := range []string{"median(x^2, 4)", "median(x^2, x)"} {
		s, _ := study.Parse([]byte("unknowns: {x: {}}\nconstraints:\n  middle: "+constraint), "s.yaml", study.Changes{})
		m, _ := model.Compile(s)
		list, err := constraints.Read(m)
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(list[0].Name(), "makes", len(constraints.Of(list).Moments), "moments")
	}
	// Output:
	// middle makes 2 moments
	// s.yaml:3: x is not a fixed, finite number; use numbers and data there
}
