package fit_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/resume"
	"github.com/bip/bip/pkg/study"
)

// compile reads a study whose lines are parted by semicolons.
func compile(text string) (*model.Joint, fit.Options, error) {
	s := must.Get(study.Parse([]byte(strings.ReplaceAll(text, "; ", "\n")), "study.yaml", study.Changes{}))
	options, err := fit.OptionsOf(s, nil)
	return must.Get(must.Get(model.Parse(s)).Joint(nil)), options, err
}

func solve(text string) (*fit.Result, error) {
	j, options, err := compile(text)
	if err != nil {
		return nil, err
	}
	return fit.Solve(context.Background(), j, options)
}

// agree reports whether the numbers are close, or both NaN. A wanted 0 must be exact to rounding.
func agree(got, want []float64) bool {
	return slices.EqualFunc(got, want, func(g, w float64) bool {
		return math.Abs(g-w) <= 1e-7*math.Abs(w)+1e-14 || math.IsNaN(g) && math.IsNaN(w)
	})
}

// list writes f at 0, 1, ..., n-1.
func list(n int, f func(i float64) float64) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprint(f(float64(i)))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

var (
	none  = math.NaN()
	root2 = math.Sqrt2
	count = func(i float64) float64 { return i }
)

const (
	line   = "unknowns: {a: {}, b: {}}; data: {x: [-1, 0, 1, 0], y: [1, 2, 5, 4]}; "
	sample = "data: {y: [1, 2, 4, 9, 14]}; " // mean 6, median 4, squares about the mean 118
	direct = "unknowns: {u: {size: 2}}; data: {y: [3, -1]}; likelihood: y ~ normal(u, 1); "
	scaled = "unknowns: {u: {size: 2}}; models: {A: {matrix: [[1, 0], [0, 0.5]]}}; data: {y: [3, 1]}; likelihood: y ~ normal(A(u), 2); "
)

// Every estimate and error here has a closed form.
var closedForms = []struct {
	name, study      string
	estimate, errors []float64
	note             string
}{
	{"weighted mean", "unknowns: {m: {}}; data: {y: [1, 6], s: [1, 2]}; likelihood: y ~ normal(m, s)", []float64{2}, []float64{math.Sqrt(0.8)}, ""},
	{"correlated mean", "unknowns: {m: {}}; data: {y: [1, 6], Q: [[1, 0.5], [0.5, 4]]}; likelihood: y ~ mvnormal(m, Q)", []float64{1.625}, []float64{math.Sqrt(15. / 16)}, ""},
	{"nonlinear", line + "likelihood: y ~ normal(exp(a) + b^3*x)", []float64{math.Log(3), math.Cbrt(2)}, []float64{0.5 / 3, 1 / root2 / 3 / math.Cbrt(4)}, ""},
	{"least norm", "unknowns: {a: {}, b: {}, c: {}}; data: {x: [-1, 0, 1, 0], y: [1, 2, 5, 4]}; likelihood: y ~ normal(c + a*x + 2*b*x)", []float64{0.4, 0.8, 3}, []float64{none, none, 0.5}, "do not determine a and b"},
	{"no freedom", "unknowns: {m: {}}; data: {y: 3}; likelihood: y ~ normal(m)", []float64{3}, nil, "no degrees of freedom"},
	{"unknown sd", "unknowns: {m: {}, s: {}}; " + sample + "likelihood: y ~ normal(m, s)", []float64{6, math.Sqrt(23.6)}, []float64{math.Sqrt(23.6 / 5), math.Sqrt(23.6 / 10)}, ""},
	{"laplace", "unknowns: {m: {}, s: {range: [0, inf]}}; " + sample + "likelihood: y ~ laplace(m, s)", []float64{4, 4}, []float64{4 / math.Sqrt(5), 4 / math.Sqrt(5)}, ""},
	{"uniform", "unknowns: {a: {}, b: {}}; " + sample + "likelihood: y ~ uniform(a, b)", []float64{1, 14}, nil, "uniform noise"},
	{"written", "unknowns: {m: {}}; " + sample + "likelihood: {log: -abs(y - m)}", []float64{4}, nil, "no standard errors"},
	{"poisson", "unknowns: {r: {}}; " + sample + "likelihood: y ~ poisson(r)", []float64{6}, []float64{math.Sqrt(1.2)}, ""},
	{"censored", "unknowns: {r: {range: [0, inf]}}; " + sample + "likelihood: y ~ censored(exponential(r), y > 10)", []float64{4. / 30}, []float64{2. / 30}, ""},
	{"two lines", "unknowns: {m: {}}; data: {y: [1, 3], z: [-4, 8]}; likelihood: ['y ~ normal(m)', 'z ~ normal(m)']", []float64{2}, []float64{math.Sqrt(4. / 3 / (2 + 2./36))}, ""},
	{"integer", "unknowns: {n: {range: [0, 99], integer: true}}; data: {y: 7}; likelihood: y ~ binomial(n, 0.3)", []float64{23}, []float64{none}, "Integer"},
	{"change point", "unknowns: {k: {range: [1, 4], integer: true}, m: {}}; data: {i: [0, 1, 2, 3], y: [0, 0, 4, 6]}; likelihood: y ~ normal(m*(i >= k), 1)", []float64{2, 5}, []float64{none, 1 / root2}, "Integer"},

	{"non-negative", strings.Replace(direct, "size: 2", "size: 2, range: [0, inf]", 1), []float64{3, 0}, []float64{1, none}, "On a bound"},
	{"least norm in a range", "unknowns: {u: {size: 3, range: [0, inf]}}; data: {y: 5, w: [1, 2, -1]}; likelihood: y ~ normal(dot(w, u), 1); analyses: {fit: {enforce: transform}}", []float64{1, 2, 0}, []float64{none, none, none}, "do not determine"},
	{"least norm in a constraint", "unknowns: {u: {size: 4}}; models: {A: {matrix: [[1, 2, 3, 4]]}}; data: {y: 10}; likelihood: y ~ normal(A(u), 1); constraints: {c: 'u[0] >= 2 and diff(u[1:]) <= 0'}", []float64{2, 8. / 9, 8. / 9, 8. / 9}, []float64{none, none, none, none}, "do not determine"},
	{"equality", direct + "constraints: {c: sum(u) = 0}", []float64{2, -2}, []float64{1 / root2, 1 / root2}, ""},
	{"isotonic", "unknowns: {u: {size: 5, range: [1, inf]}}; data: {y: [0, 4, 3, 2, 7]}; likelihood: y ~ normal(u, 1); constraints: {c: 'diff(u) >= 0', d: 'u[4] = 6'}", []float64{1, 3, 3, 3, 6}, []float64{none, math.Sqrt(1. / 3), math.Sqrt(1. / 3), math.Sqrt(1. / 3), none}, "On a bound"},
	{"ordered", direct + `constraints: {c: "u[0] < u[1]"}; analyses: {fit: {enforce: reject}}`, []float64{1, 1}, []float64{1 / root2, 1 / root2}, ""},
	{"pinned", direct + `constraints: {c: "u[0]^2 <= 4"}`, []float64{2, -1}, []float64{none, 1}, "Fixed by the constraints"},
	{"simplex", "unknowns: {p: {size: 2, range: [0, 1]}}; data: {c: [5, 20]}; likelihood: {log: c*log(p)}; constraints: {one: sum(p) = 1}", []float64{0.2, 0.8}, []float64{0.08, 0.08}, ""},

	{"map", direct + "prior: {u: 'normal(1, 1)'}; analyses: {fit: {method: map}}", []float64{2, 0}, []float64{1 / root2, 1 / root2}, ""},
	{"conjugate", "unknowns: {r: {}}; " + sample + "likelihood: y ~ poisson(r); prior: {r: 'gamma(7, 1)'}; analyses: {fit: {method: map}}", []float64{6}, []float64{1}, "curvature"},
	{"lasso", direct + "prior: {u: 'laplace(0, 0.5)'}; analyses: {fit: {method: map}}", []float64{1, 0}, nil, "not smooth"},
	{"total variation", "unknowns: {u: {size: 3}}; data: {y: [5, 6, 5]}; likelihood: y ~ normal(u, 1); prior: {u: lmrf(1)}; analyses: {fit: {method: map}}", []float64{14. / 3, 14. / 3, 14. / 3}, nil, "not smooth"},

	{"toward", direct + "analyses: {fit: {method: tikhonov, alpha: 3, toward: [1, 1]}}", []float64{1.5, 0.5}, []float64{0.25, 0.25}, "bias"},
	{"differences", direct + "analyses: {fit: {method: tikhonov, alpha: 0.5, order: 1}}", []float64{2, 0}, []float64{math.Sqrt(10) / 4, math.Sqrt(10) / 4}, "bias"},
	{"own matrix", direct + "analyses: {fit: {method: tikhonov, alpha: 1, matrix: [[2, 0], [0, 0]]}}", []float64{0.6, -1}, []float64{0.2, 1}, "bias"},
	{"bounded tikhonov", strings.Replace(direct, "size: 2", "size: 2, range: [0, inf]", 1) + "analyses: {fit: {method: tikhonov, alpha: 2}}", []float64{1, 0}, []float64{1. / 3, none}, "bias"},
	{"nonlinear tikhonov", "unknowns: {a: {start: 2}}; data: {y: 5}; likelihood: y ~ normal(a^2, 1); analyses: {fit: {method: tikhonov, alpha: 2}}", []float64{2}, []float64{4. / 18}, "bias"},
	{"tsvd", scaled + "analyses: {fit: {method: tsvd, rank: 1}}", []float64{3, 0}, []float64{2, none}, "bias"},
	{"set aside", strings.Replace(scaled, "{u:", "{d: {range: [2, 9]}, u:", 1) + "prior: {u: gmrf(d)}; analyses: {fit: {method: tsvd, rank: 2}}", []float64{none, 3, 2}, []float64{none, 2, 4}, "not estimated: d"},
	{"set aside from a search", "unknowns: {d: {integer: true}, r: {}}; " + sample + "likelihood: y ~ laplace(r^2, 1)", []float64{none, 2}, []float64{none, 0.25 / math.Sqrt(5)}, "not estimated: d"},
	{"noise set aside", "unknowns: {m: {}, s: {range: [2, 9]}}; " + sample + "likelihood: y ~ normal(m, s); analyses: {fit: {method: tsvd, rank: 1}}", []float64{6, none}, []float64{math.Sqrt(118. / 20), none}, "not estimated: s"},
	{"landweber", scaled + "analyses: {fit: {method: landweber, iterations: 2, step: 1}}", []float64{3, 0.875}, []float64{2, 1.75}, "bias"},
	{"kaczmarz", scaled + "analyses: {fit: {method: kaczmarz, iterations: 1, step: 0.5}}", []float64{1.5, 1}, []float64{1, 2}, "bias"},
	{"cgls", scaled + "analyses: {fit: {method: cgls, iterations: 2}}", []float64{3, 2}, nil, "not a linear function"},
}

func TestClosedForms(t *testing.T) {
	for _, c := range closedForms {
		t.Run(c.name, func(t *testing.T) {
			r := must.Get(solve(c.study))
			if r.Status != fit.Converged || !agree(r.Estimate, c.estimate) || !agree(r.StdError, c.errors) || !strings.Contains(fmt.Sprint(r.Notes), c.note) {
				t.Errorf("%s at %v ± %v, want %v ± %v; notes %q", r.Status, r.Estimate, r.StdError, c.estimate, c.errors, r.Notes)
			}
		})
	}
}

// Student's distribution with 2 degrees of freedom has the tails 1 − t/√(2 + t²).
func TestAnEstimatedSDGivesStudentsIntervals(t *testing.T) {
	r := must.Get(solve(line + "likelihood: y ~ normal(a + b*x); quantities: {ratio: 'E[a/b]', chance: 'P[a > 0]'}; analyses: {fit: {level: 0.8}}"))
	low, high := r.Interval(0)
	reach := 0.5 * 0.8 * root2 / 0.6
	got := []float64{low, high, r.PValue(0), r.Lines[0].SD, r.ResidualSquares, r.Condition, r.Quantities[0].Value[0], r.Quantities[0].StdError[0]}
	if want := []float64{3 - reach, 3 + reach, 1 - 6/math.Sqrt(38), 1, 2, root2, 1.5, math.Sqrt(0.0625 + 0.5*0.5625)}; !agree(got, want) || r.Quantities[1].Value != nil {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyAProductIsDetermined(t *testing.T) {
	for _, noise := range []string{"normal(a*b, 1)", "poisson(a*b)"} {
		r := must.Get(solve("unknowns: {a: {}, b: {}}; " + sample + "quantities: {both: 'E[a*b]'}; likelihood: y ~ " + noise))
		if q := r.Quantities[0]; !agree(r.StdError, []float64{none, none}) || r.Rank != 1 || !agree(q.Value, []float64{6}) || !(q.StdError[0] > 0.4) {
			t.Errorf("%s: errors %v, rank %g, product %+v", noise, r.StdError, r.Rank, q)
		}
	}
}

func TestFarAndMissingStarts(t *testing.T) {
	for _, c := range []struct {
		unknowns, mean string
		curve          func(float64) float64
		want           []float64
	}{
		{"{a: {start: 1}, b: {start: 1}}", "a*(1 - exp(-b*x))", func(x float64) float64 { return 200 * (1 - math.Exp(-0.5*x)) }, []float64{200, 0.5}},
		{"{a: {start: 2}, b: {start: 4e5}, c: {start: 2e4}}", "a*exp(b/(5*x + c))", func(x float64) float64 { return 0.005 * math.Exp(6000/(5*x+400)) }, []float64{0.005, 6000, 400}},
		{"{a: {}, b: {}, c: {range: [0, inf]}}", "a*exp(-(x - b)^2/c)", func(x float64) float64 { return 1e4 * math.Exp(-(x-15)*(x-15)/3) }, []float64{1e4, 15, 3}},
	} {
		r := must.Get(solve(fmt.Sprintf("unknowns: %s; data: {x: %s, y: %s}; likelihood: y ~ normal(%s)", c.unknowns, list(20, count), list(20, c.curve), c.mean)))
		if r.Status != fit.Converged || !agree(r.Estimate, c.want) {
			t.Errorf("%s: %s at %v", c.mean, r.Status, r.Estimate)
		}
	}
}

func TestWhatHasNoOptimumNeverReadsAsConverged(t *testing.T) {
	for text, want := range map[string]fit.Status{
		"unknowns: {m: {}, s: {}}; data: {y: 1.5}; likelihood: y ~ normal(m, s)":                                                                                              fit.Unbounded,
		"unknowns: {b: {}}; data: {x: [-2, 1, 3], y: [0, 1, 1]}; likelihood: y ~ bernoulli(logistic(b*x))":                                                                    fit.Unbounded,
		"unknowns: {m: {}, s: {range: [0, 9]}, u: {size: 3}}; data: {y: [1, 2, 4]}; likelihood: y ~ normal(u, 3); prior: {u: 'normal(m, s)'}; analyses: {fit: {method: map}}": fit.Unbounded,
		"unknowns: {a: {range: [0, inf]}, k: {range: [0, inf]}}; data: {x: [1, 2, 3, 4], y: [1, 2.1, 3.3, 4.6]}; likelihood: y ~ normal(a*(1 - exp(-k*x)))":                   fit.Unbounded,
		line + "likelihood: y ~ normal(exp(a) + b^3*x); analyses: {fit: {budget: 1}}":                                                                                         fit.Stopped,
	} {
		if r := must.Get(solve(text)); r.Status != want || !math.IsNaN(r.StandardError(0)) || len(r.Notes) == 0 {
			t.Errorf("%s: %s, errors %v, notes %q", text, r.Status, r.StdError, r.Notes)
		}
	}
}

func TestRefusals(t *testing.T) {
	positive := strings.Replace(direct, "size: 2", "size: 2, range: [0, inf]", 1)
	for text, want := range map[string]string{
		line + "likelihood: y ~ normal(a + b/x)":                                                          "row 1",
		"unknowns: {a: {}}":                                                                               "no likelihood",
		direct + "analyses: {fit: {alpha: 1}}":                                                            "takes no alpha",
		direct + "analyses: {fit: {method: tikhonov, alpha: -1}}":                                         "alpha is -1",
		direct + "analyses: {fit: {method: tikhonov, toward: [1, 2, 3]}}":                                 "toward has 3 values",
		direct + "analyses: {fit: {method: tikhonov, matrix: [[1, 2, 3], [4, 5, 6]]}}":                    "2 x 3",
		direct + "analyses: {fit: {method: tsvd, rank: 3}}":                                               "at most 2",
		direct + "analyses: {fit: {method: cgls, iterations: 1.5}}":                                       "iterations is 1.5",
		scaled + "analyses: {fit: {method: landweber, iterations: 5, step: 2.1}}":                         "diverges",
		positive + "analyses: {fit: {method: tsvd, rank: 2}}":                                             "breaks a range",
		direct + "constraints: {c: sum(u) = 1}; analyses: {fit: {enforce: reject}}":                       "equality c",
		direct + "constraints: {c: sum(u) < 1}; analyses: {fit: {enforce: transform}}":                    "not the constraint c",
		direct + "constraints: {c: sum(u) < 1, d: sum(u) > 2}":                                            "meet c and d",
		line + "likelihood: y ~ normal(a*b*x); analyses: {fit: {method: tsvd}}":                           "linear in the unknowns",
		line + "likelihood: y ~ normal(a + b*x); analyses: {fit: {method: tikhonov, alpha: discrepancy}}": "needs the noise level",
		line + "likelihood: y ~ laplace(a + b*x, 1); analyses: {fit: {method: tikhonov}}":                 "needs normal noise",
		"unknowns: {n: {integer: true, range: [0, inf]}}; data: {y: 7}; likelihood: y ~ poisson(n)":       "more than 100,000",
	} {
		var fault *study.Error
		if _, err := solve(text); !errors.As(err, &fault) || !strings.Contains(fault.Cause, want) || fault.Remedy == "" {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// wide is a deblurring study that is too large to factor. Its data are those of a known signal, plus ripple.
func wide(rest string, ripple float64) (text string, truth []float64) {
	const n = 3000
	signal := func(i float64) float64 { return max(math.Sin(i*math.Pi/500), 0) }
	for i := range n {
		truth = append(truth, signal(float64(i)))
	}
	y := list(n, func(i float64) float64 { return signal(i-1) + 3*signal(i) + signal(i+1) + ripple*math.Sin(i*i) })
	return "models: {G: {convolution: [1, 3, 1]}}; data: {y: " + y + "}; likelihood: y ~ normal(G(u), 0.1); " + rest, truth
}

// The eigenvectors of a tridiagonal blur are sines. Only the second is well enough conditioned to do without QR.
func TestASparseFitKeepsTheDigitsOfQR(t *testing.T) {
	const n = 250
	for _, c := range []struct {
		side   float64
		solver string
	}{{-0.5, "QR factorisation"}, {0.25, "Cholesky factorisation"}} {
		signal := func(i float64) float64 { return max(0, (i+1)*(n-i)) }
		y := list(n, func(i float64) float64 { return signal(i) + c.side*(signal(i-1)+signal(i+1)) })
		r := must.Get(solve(fmt.Sprintf("unknowns: {u: {size: %d}}; models: {G: {convolution: [%g, 1, %[2]g]}}; data: {y: %s}; likelihood: y ~ normal(G(u), 1)", n, c.side, y)))
		for i := range n {
			var variance float64
			for k := 1.0; k <= n; k++ {
				angle := k * math.Pi / (n + 1)
				variance += 2.0 / (n + 1) * math.Pow(math.Sin(float64(i+1)*angle)/(1+2*c.side*math.Cos(angle)), 2)
			}
			if r.Solver != c.solver || !(math.Abs(r.Estimate[i]/signal(float64(i))-1) < 1e-10 && math.Abs(r.StdError[i]/math.Sqrt(variance)-1) < 1e-10) {
				t.Fatalf("%s: u[%d] = %g ± %g, want %g ± %g by %s", r.Solver, i, r.Estimate[i], r.StdError[i], signal(float64(i)), math.Sqrt(variance), c.solver)
			}
		}
	}
}

func TestLargeProblemsAreSolvedMatrixFree(t *testing.T) {
	for _, unknowns := range []string{"{size: 3000}", "{size: 3000, range: [0, inf]}"} {
		text, truth := wide("unknowns: {u: "+unknowns+"}", 0)
		r := must.Get(solve(text))
		for i, want := range truth {
			if r.Status != fit.Converged || math.Abs(r.Estimate[i]-want) > 1e-7 {
				t.Fatalf("%s: %s with u[%d] = %g, want %g", r.Solver, r.Status, i, r.Estimate[i], want)
			}
		}
		text, _ = wide("unknowns: {u: "+unknowns+"}; analyses: {fit: {method: tikhonov, order: 1, alpha: discrepancy}}", 0.1*root2)
		if r := must.Get(solve(text)); math.Abs(r.ChiSquare-3000) > 1 {
			t.Errorf("%s: the discrepancy rule leaves %g", r.Solver, r.ChiSquare)
		}
	}
}

func TestAFitSavedAtItsPausesGivesTheSameBits(t *testing.T) {
	path, _ := wide("unknowns: {u: {size: 3000, range: [0, inf]}}; analyses: {fit: {method: tikhonov, alpha: discrepancy}}", 0.1)
	probed, _ := wide("unknowns: {u: {size: 3000}}; analyses: {fit: {method: cgls}}", 0.1)
	studies := []string{path, probed, direct + "analyses: {fit: {method: cgls, iterations: 1, draws: 5}}", curve("a: {}, w: {}", "a*sin(w*x)", 7000, 1, math.Sin),
		curve("a: {start: 1}, w: {start: 2}", "a*sin(w*x)", 40, 0.1, math.Sin), curve("a: {range: [0, inf]}, k: {range: [0, inf]}", "a*(1 - exp(-k*x))", 9, 0, math.Cosh)}
	for _, c := range closedForms {
		studies = append(studies, c.study)
	}
	errPaused := errors.New("paused")
	for _, text := range studies {
		j, options, _ := compile(text)
		pauses := 0
		options.Trail = &resume.Trail{Pause: func() error { pauses++; return nil }}
		want := printed(must.Get(fit.Solve(t.Context(), j, options)))
		for saved := []byte(nil); ; {
			left := 1 + pauses/13
			options.Trail = &resume.Trail{Pause: func() error {
				if left--; left == 0 {
					return errPaused
				}
				return nil
			}}
			if saved != nil {
				must.Do(options.Trail.UnmarshalBinary(saved))
			}
			r, err := fit.Solve(t.Context(), j, options)
			if errors.Is(err, errPaused) {
				saved = must.Get(options.Trail.MarshalBinary())
				continue
			}
			if printed(must.Get(r, err)) != want {
				t.Errorf("%.100s: the result differs", text)
			}
			break
		}
	}
}

func printed(r *fit.Result) string {
	flat := *r
	flat.Curve, flat.Picard = nil, nil
	return fmt.Sprint(flat, r.Curve, r.Picard)
}

// decay is an external model without gradients that fails outside the study's ranges.
type decay struct{}

func (decay) Evaluate(args [][]float64) ([]float64, error) {
	a, k := args[0][0], args[1][0]
	if a > 2 || k < 0 {
		return nil, fmt.Errorf("called at %v", args)
	}
	return []float64{a, a * math.Exp(-k)}, nil
}

func TestAnExternalModelIsDifferencedWithinTheRanges(t *testing.T) {
	j, options, _ := compile("unknowns: {a: {range: [0, 2]}, k: {range: [0, 5], start: 0}}; models: {M: {external: decay}}; data: {y: [3, 1]}; likelihood: y ~ normal(M(a, k), 0.1)")
	r := must.Get(fit.Solve(t.Context(), j.Using(map[string]model.Simulator{"M": decay{}}), options))
	if r.Status != fit.Converged || !agree(r.Estimate, []float64{2, math.Ln2}) || math.Abs(r.StdError[1]-0.1) > 1e-6 {
		t.Errorf("%s at %v ± %v", r.Status, r.Estimate, r.StdError)
	}
}

// A fault of the study is stored, and would outlast a move to a larger machine.
func TestALackOfMemoryIsNotTheStudysFault(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200e6))
	for _, sd := range []string{"1", "exp(s)"} {
		_, err := solve("unknowns: {s: {}, u: {size: 9000}}; data: {y: 1}; likelihood: y ~ normal(s + mean(exp(u)), 1); " +
			"prior: {u: 'matern(" + sd + ", 0.1, 1.5)'}; analyses: {fit: {method: map}}")
		if !errors.As(err, new(*machine.MemoryError)) {
			t.Errorf("with an sd of %s: got %T: %[2]v", sd, err)
		}
	}
}

// Each element is seen through its own factor, and those below 0 are held there.
func TestALargeFitWithRangesDoesNotDependOnItsUnits(t *testing.T) {
	factor := func(i float64) float64 { return math.Pow(10, 5*math.Sin(i*i)) }
	r := must.Get(solve("unknowns: {u: {size: 3000, range: [0, inf]}}; data: {w: " + list(3000, factor) + ", y: " + list(3000, math.Cos) + "}; likelihood: y ~ normal(w*u)"))
	for i, u := range r.Estimate {
		if got, want := u*factor(float64(i)), max(math.Cos(float64(i)), 0); r.Status != fit.Converged || math.Abs(got-want) > 1e-6 {
			t.Fatalf("%s with row %d at %g, want %g", r.Status, i, got, want)
		}
	}
}

// The rates are likeliest in proportion to the counts, where their sum is held.
func TestAffineConstraintsOnALikelihood(t *testing.T) {
	r := must.Get(solve("unknowns: {u: {size: 2, start: 1, range: [0, inf]}}; data: {y: [3, 9]}; likelihood: y ~ poisson(u); " +
		"constraints: {slack: 'u[0] < u[1]', total: 'sum(u) <= 8'}; analyses: {fit: {}}"))
	if !agree(r.Estimate, []float64{2, 6}) || r.Estimate[0]+r.Estimate[1] > 8 {
		t.Errorf("got %v", r.Estimate)
	}
}

// The model of a repeated scalar is the sums of its rows, 3 and 7, times that scalar.
func TestAModelOfARepeatedScalar(t *testing.T) {
	r := must.Get(solve("unknowns: {a: {}}; models: {G: {matrix: [[1, 2], [3, 4]]}}; data: {y: [6, 14], ones: [1, 1]}; likelihood: y ~ normal(G(a*ones), 1)"))
	if got := []float64{r.Estimate[0], r.StdError[0]}; !agree(got, []float64{2, 1 / math.Sqrt(58)}) {
		t.Errorf("got %v", got)
	}
}
