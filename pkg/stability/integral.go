package stability

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// With one unknown both measures are integrals along a line. Whatever keeps quadrature from
// them, drawing either gets past or explains, so these return no error but the context's.

// alongLine returns the posterior of a study with one continuous unknown, and reports whether it is one.
func alongLine(j *model.Joint) (_ quadrature.Problem, ok bool) {
	if j.Dim != 1 || j.Altered || len(j.Externals)+len(j.Supports)+len(j.Blocks[0].Prior.Atoms) > 0 || j.Blocks[0].Integer {
		return quadrature.Problem{}, false
	}
	m, err := j.CompileAt(j.Swept)
	if err != nil || m.NoReference != "" {
		return quadrature.Problem{}, false
	}
	return quadrature.Problem{Graph: m.Graph, LogDensity: m.Graph.Add(m.LogPrior, m.LogLikelihood)}, true
}

// integrateHellinger returns nil unless the distance has four digits. Draws keep those of a tiny one.
func integrateHellinger(ctx context.Context, p, q *model.Joint) (*Measure, error) {
	first, isFirst := alongLine(p)
	second, isSecond := alongLine(q)
	if !isFirst || !isSecond {
		return nil, nil
	}
	g, both := first.Graph, first
	x := g.Var(0)
	both.LogDensity = g.Mul(g.Const(0.5), g.Add(first.LogDensity, g.Copy(second.Graph, []formula.Node{x}, second.LogDensity)[0]))
	if low := q.Blocks[0].Low; low > p.Blocks[0].Low {
		both.Support = append(both.Support, g.Compare(formula.LessOrEqual, g.Const(low), x))
	}
	if high := q.Blocks[0].High; high < p.Blocks[0].High {
		both.Support = append(both.Support, g.Compare(formula.LessOrEqual, x, g.Const(high)))
	}
	var apart, doubt float64 // the Bhattacharyya distance
	for i, problem := range []quadrature.Problem{first, second, both} {
		mass, err := quadrature.LogMass(ctx, problem, quadrature.Options{})
		if err != nil || mass.Reason != "" {
			return nil, ctx.Err()
		}
		apart, doubt = apart+[]float64{0.5, 0.5, -1}[i]*mass.Log, doubt+mass.Error+1e-15*math.Abs(mass.Log)
	}
	if !(apart > 1e4*doubt) {
		return nil, nil
	}
	distance := math.Sqrt(-math.Expm1(-apart))
	return &Measure{Value: distance, Error: doubt * math.Exp(-apart) / (2 * distance)}, nil
}

// integrateLipschitz weighs the slopes at the nodes of the posterior's integral.
func integrateLipschitz(ctx context.Context, j *model.Joint) (*Measure, error) {
	problem, ok := alongLine(j)
	if !ok {
		return nil, nil
	}
	marginal, err := quadrature.Marginalise(ctx, problem, 0, quadrature.Options{})
	if err != nil || marginal.Reason != "" {
		return nil, ctx.Err()
	}
	nodes := slices.DeleteFunc(slices.Clone(marginal.Nodes()), func(n quadrature.Node) bool { return !(n.Weight > 0) })
	points := make([][]float64, len(nodes))
	for i, node := range nodes {
		points[i] = []float64{node.At}
	}
	scores, _, err := scoresOf(ctx, j, points)
	if scores == nil || scores.RawMatrix().Rows < len(nodes) {
		return nil, err
	}
	mean := make([]float64, scores.RawMatrix().Cols)
	for i, node := range nodes {
		floats.AddScaled(mean, node.Weight, scores.RawRowView(i))
	}
	for i, node := range nodes {
		floats.Sub(scores.RawRowView(i), mean)
		floats.Scale(math.Sqrt(node.Weight), scores.RawRowView(i))
	}
	// The nodes were placed for the mass. Where the outermost matter, a slope may be endless between them.
	const outermost, mostDoubt = 2, 1e-3
	all, edge := scores.RawMatrix().Data, outermost*len(mean)
	size := operator.Norm(operator.Dense{Matrix: scores})
	doubt := (floats.Dot(all[:edge], all[:edge]) + floats.Dot(all[len(all)-edge:], all[len(all)-edge:])) / (size * size)
	if !(doubt < mostDoubt) {
		return nil, nil
	}
	return &Measure{Value: size / math.Sqrt(8), Error: doubt * size / math.Sqrt(8)}, nil
}
