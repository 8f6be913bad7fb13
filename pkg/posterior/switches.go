package posterior

import (
	"slices"

	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// switchesOn returns a continuous unknown that the likelihood or a prior compares with
// something, or "". The density may then jump, which no gradient shows.
func switchesOn(j *model.Joint) (unknown string) {
	unread, defines := slices.Concat(j.Study.Likelihood, j.Study.Prior), slices.Clone(j.Study.Defines)
	for ; len(unread) > 0 && unknown == ""; unread = unread[1:] {
		entry := unread[0]
		_, tree, err := syntax.ParseSampling(entry.Text)
		if err != nil {
			tree, _ = syntax.Parse(entry.Text) // The joint density has accepted it as one or the other.
		}
		syntax.Walk(tree, func(e syntax.Expr) bool {
			switch e := e.(type) {
			case *syntax.Name:
				if i := slices.IndexFunc(defines, func(d study.Entry) bool { return syntax.Fold(d.Name) == e.Name }); i >= 0 {
					unread = append(unread, defines[i])
					defines = slices.Delete(defines, i, i+1)
				}
			case *syntax.Chain:
				compared := j.Reach(model.Formula{Entry: entry, Expr: e})
				if i := slices.IndexFunc(j.Blocks, func(b model.Block) bool { return !b.Integer && slices.Contains(compared, b.Name) }); i >= 0 {
					unknown = j.Blocks[i].Name
				}
			}
			return true
		})
	}
	return unknown
}
