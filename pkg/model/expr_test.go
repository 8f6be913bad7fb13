package model_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
)

const images = `unknowns: {u: {size: [2, 3]}, s: {}, v: {size: 3}}
data: {flat: [1, 1, 1, 2, 2, 2], tall: [[1, 2], [3, 4], [5, 6]], g: [1, 0, 1], h: [2, 2, 0], late: [1, 3, 2], t: [1, 2, 4]}
models:
  A: {matrix: [[1, 0, 2], [0, 1, 0]]}
  B: {matrix: tall}
  G: {convolution: [[0, 0, 0], [0, 1, 2], [0, 0, 0]]}
  K: {convolution: [1, 0, 0], boundary: periodic}
  R: {radon: {angles: [0], detectors: 3}}
  sin: {matrix: [[1, 1, 1]]}
quantities:
  q: `

var pixels = []float64{1, 2, 3, 4, 5, 6, 10, 7, 8, 9}

func TestImagesAndModelsInBothForms(t *testing.T) {
	for text, want := range map[string][]float64{
		"u[1][2]": {6}, "v[1:]": {8, 9}, "u[1, 0]": {4}, "u[1]": {4, 5, 6}, "u[:, 1]": {2, 5}, "u[0:2, 1:]": {2, 3, 5, 6}, "u[1:][0]": {4, 5, 6},
		"u[:, 1:][1, 0]": {5}, "u[g, h]": {6, 3, 4}, "u[1, h]": {6, 6, 4}, "v[late - 1]": {7, 9, 8}, "(u*flat)[1, 1]": {10}, "(flat + u)[0]": {2, 3, 4},
		"tall[2][0]*s": {50}, "mean(u[0:2, 0:2])": {3}, "cumsum(v)": {7, 15, 24}, "diff(v^2)": {15, 17}, "dot(tall, u[:, 0])": {9, 19, 29},
		"A(v)": {25, 8}, "B(A(v))": {41, 107, 173}, "A([s, 1, v[0]])": {24, 1}, "A(t)*s": {90, 20}, "G(u)[1]": {4, 13, 16}, "K(v)": {8, 9, 7},
		"R(u)": {5, 7, 9}, "sin(v)": {24},
	} {
		j := joint(t, images+"E["+text+"]")
		if got := j.Evaluator().Value(j.Quantities[0].Of, pixels); !allNear(got, want, 1e-14) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
		checkDerivatives(t, text, j, j.Quantities[0].Of, pixels)
		m := compile(t, images+"E[sum(("+text+")*"+list(slices.Repeat([]float64{1}, len(want)))+")]")
		if got := at(m, m.Quantities[0].Node, pixels...); !near(got, floats.Sum(want), 1e-14) {
			t.Errorf("%s unrolled: the sum is %v, want that of %v", text, got, want)
		}
	}
	for text, words := range map[string]string{
		"u + tall": "u has 2 rows and 3 columns but tall has 3 rows and 2 columns", "u + v": "but v has 3 values",
		"u[2]": "from 0 to 1", "u[0, 3]": "from 0 to 2", "v[0, 1]": "two indices", "v[late]": "write v[late - 1]", "v[s]": "cannot pick",
		"A(u)": "2 rows and 3 columns but u has 2 rows and 3 columns", "A(s, s, s)": "A([a, b])", "A": "call the model", "G(v)": "but v has 3 values",
		"K(u)": "the kernel of K has 3 values", "R(v)": "projects an image", "diff(u)": "needs a vector", "P[s, s]": "join events with and",
	} {
		_, err := tryJoint(t, images+"E["+text+"]")
		wantFault(t, err, 11, words)
	}
}

func TestVectorQuantitiesAndCandidates(t *testing.T) {
	j := joint(t, images+`P[u > 2]
  r: quantile(v, 0.9)
  z: evidence
analyses:
  next_experiment: {quantity: q, candidates: {scan: "normal(R(u), 0.1)", spread: "SD[v]"}}`)
	q, scan := j.Quantities, j.Candidates[0].Observation
	if !q[0].Event || q[0].Of.Columns() != 3 || q[1].Kind != model.Quantile || q[1].Level != 0.9 || q[1].Of.Len() != 3 || q[2].Kind != model.Evidence {
		t.Errorf("got %+v", q)
	}
	if scan.Family != "normal" || scan.Len != 3 || j.Candidates[1].Kind != model.Deviation {
		t.Errorf("got %+v and %+v", scan, j.Candidates[1])
	}
}

func TestAffineFormsKeepTheirStructure(t *testing.T) {
	j := joint(t, images+"E[s]")
	v := j.Evaluator()
	if a, b := v.Affine(expr(t, j, "G(u) + s"), []int{0}, pixels); !slices.Equal(b, slices.Repeat([]float64{10}, 6)) {
		t.Errorf("the offset is %v", b)
	} else if _, ok := a.(*operator.Convolution); !ok {
		t.Errorf("G(u) is a %T", a)
	}
	if a, _ := v.Affine(expr(t, j, "v[2]*t^2 + v[0] + v[1]*t"), []int{2}, pixels); !mat.Equal(a.(operator.Dense).Matrix, mat.NewDense(3, 3, []float64{1, 1, 1, 1, 2, 4, 1, 4, 16})) {
		t.Errorf("a polynomial is %v", a)
	}
	for text, slopes := range map[string][]int{
		"A(v) - u[0, 1:]/2 + 3": nil, "exp(s)*v + mean(u)": {1}, "where(s > 0, v, t)*t": {1}, "cumsum(v)[g] + dot(v, t) + exp(s)": nil, "t": nil, "[s, v[0], 1]": nil,
	} {
		e, blocks := expr(t, j, text), []int{2, 0}
		a, got := v.Affine(e, blocks, pixels)
		product := make([]float64, len(got))
		a.Apply(product, slices.Concat(pixels[7:], pixels[:6]))
		if floats.Add(got, product); !e.Affine(blocks) || !allNear(got, v.Value(e, pixels), 1e-14) || !slices.Equal(e.Slopes(blocks), slopes) {
			t.Errorf("%s: got %v, with slopes in %v", text, got, e.Slopes(blocks))
		}
	}
	for _, text := range []string{"v*u[0]", "abs(v)", "t/v", "where(v > 0, v, 0)", "max(v)", "v > 0", "A(v^2)"} {
		if expr(t, j, text).Affine([]int{0, 2}) {
			t.Errorf("%s is affine", text)
		}
	}
}

func TestSplit(t *testing.T) {
	j := joint(t, images+"E[s]")
	v := j.Evaluator()
	for text, parts := range map[string]int{"u[0, 1] > 1": 1, "exp(mean(u))*log(s)": 2, "v[0]*v[1] > s^2": 3, "(v - t)^2/t": 2, "s*v[0] + 1": 1, "2": 0} {
		e := expr(t, j, text)
		o, ok := e.Split([]int{0, 2})
		if !ok || len(o.Parts) != parts {
			t.Fatalf("%s: got %+v, want %d parts", text, o, parts)
		}
		for row, want := range v.Value(e, pixels) {
			var at []float64
			for _, part := range o.Parts {
				at = append(at, v.Value(part, pixels)[min(row, part.Len()-1)])
			}
			if got := o.Graph.Tape(o.Node).Evaluator().At(at)[0]; !near(got, want, 1e-14) {
				t.Errorf("%s: got %v, want %v", text, got, want)
			}
		}
	}
	if _, ok := expr(t, j, "sum(v^2)").Split([]int{2}); ok {
		t.Error("a sum of squares was split")
	}
}

func TestFactor(t *testing.T) {
	j := joint(t, images+"E[s]")
	for text, factors := range map[string]bool{"s": true, "t": true, "t/sqrt(s)": true, "sqrt(s*t)*2": true, "(s*t)[g]": true, "s + t": false, "v": false} {
		e := expr(t, j, text)
		scale, weights, ok := e.Factor()
		if ok != factors {
			t.Fatalf("%s: got %t", text, ok)
		}
		for i, want := range j.Evaluator().Value(e, pixels) {
			if ok && weights != nil && !near(j.Evaluator().Value(scale, pixels)[0]*weights[i], want, 1e-15) {
				t.Errorf("%s: got the weights %v", text, weights)
			}
		}
	}
}
