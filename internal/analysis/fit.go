package analysis

import (
	"fmt"

	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/study"
)

const fitName = "fit"

var fitAnalysis = analysis{
	name:       fitName,
	asked:      func(s *study.Study) bool { return s.Fit.Listed },
	check:      checkFit,
	summary:    fitSummary,
	follow:     followFit,
	newFinding: func() finding { return new(fitFinding) },
	fields:     fitFields,
}

type fitFinding struct {
	Result *fit.Result `cbor:"1,keyasint"`
}

// Fit returns what the fit analysis found, or nil.
func (p *Point) Fit() *fit.Result {
	if found, ok := p.find(fitName).(*fitFinding); ok {
		return found.Result
	}
	return nil
}

func checkFit(in *instance) error {
	j, err := in.joint()
	if err != nil {
		return err
	}
	options, err := fit.OptionsOf(in.Study, in.at)
	if err != nil {
		return err
	}
	return fit.Check(j, options)
}

var methodNames = map[fit.Method]string{
	fit.LeastSquares: "least squares or maximum likelihood", fit.MAP: "the mode of the posterior",
	fit.Tikhonov: "Tikhonov regularisation", fit.TSVD: "truncated singular values",
	fit.Landweber: "Landweber's iteration", fit.Kaczmarz: "Kaczmarz's iteration", fit.CGLS: "conjugate gradients, stopped early",
}

func fitSummary(s *study.Study) string {
	return fmt.Sprintf("An estimate of the unknowns by %s.", methodNames[fit.MethodOf(s)])
}

func followFit(s *study.Study, shared blobs) sequel {
	needed := jointStudy(s)
	needed.Fit, needed.Quantities = s.Fit, s.Quantities
	needed.Fit.Listed = true
	t := shared.operations(needed)
	return func(l *ledger) (finding, error) {
		outcome, err := fitOperation.ask(l, t, struct{}{}).value()
		switch {
		case outcome.Conflict != nil:
			return nil, askProof(l, t, outcome.Conflict)
		case outcome.Result == nil:
			return nil, err
		}
		return &fitFinding{outcome.Result}, err
	}
}

// A fitOutcome is an estimate, or else the names of the constraints that allowed none.
type fitOutcome struct {
	Result   *fit.Result `cbor:"1,keyasint,omitempty"`
	Conflict []string    `cbor:"2,keyasint,omitempty"`
}

var fitOperation = newOperation("fit.estimate", func(w *workspace, _ struct{}) (stepper[fitOutcome], error) {
	j, err := w.joint()
	if err != nil {
		return nil, err
	}
	options, err := fit.OptionsOf(w.Study, w.at)
	return &fitting{joint: j, options: options, progress: new(fit.Progress)}, err
})
