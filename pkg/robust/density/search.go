package density

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"

	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// search is the solver. Each step integrates one column, or makes one proof.
type search struct {
	options  robust.Options
	formulas formulas
	// logConstant has been taken out of the log-likelihood.
	logConstant float64
	// low and high limit the density, as multiples of the base prior's. If normalised
	// is set, its mass must be 1 as it stands.
	low, high  float64
	normalised bool
	rows       []row
	base
	// atlas follows from base, and may be nil.
	atlas *quadrature.Atlas
	state
}

type stage uint8

const (
	weighing stage = iota
	admitting
	bounding
	finished
)

// state is what changes from step to step.
type state struct {
	Stage   stage
	Columns []column
	// Basis is the linear program's last. Admissible is the first that met every row.
	Basis, Admissible []int
	// Leeway is the share of its size by which a row may be missed, beyond the estimated
	// errors. It is 0 unless those leave no prior, in a class not proven to be empty.
	Leeway float64

	// Sides are the lower and the upper, and Side is the one in hand. Rounds counts
	// its columns, and Began is what Evaluations was at its start.
	Sides              [2]side
	Side, Rounds       int
	Began, Evaluations int64

	BestLogEvidence float64
	// Empty is set if no prior is admissible, and Proven if that was proven.
	Empty, Proven bool
}

// side is the search for the greatest mean of Sign times the quantity.
type side struct {
	Sign float64
	Best mixture
	// Prices are the last. Settled is set if they show that nothing much better exists.
	Prices  prices
	Settled bool
	// Searched is set once only the proof is left.
	Searched bool
	// Outer bounds Sign times the quantity's mean.
	Outer  float64
	Status robust.Status
	// TrackedMean is the tracked formula's posterior mean under Best, once the side is judged.
	TrackedMean float64
}

// mean returns the best mean so far of Sign times the centred quantity.
func (d *side) mean() float64 { return d.Sign * d.Best.Posterior.Mean }

func (s *search) Step() (done bool, err error) {
	switch d := &s.Sides[s.Side]; {
	case s.Stage == weighing:
		err = s.begin()
	case s.Stage == admitting:
		err = s.admit()
	case s.Stage == finished:
	case !d.Searched:
		err = s.advance(d)
	default:
		if s.judge(d); len(s.formulas.tracked) > 0 {
			d.TrackedMean = s.track(&d.Best)
		}
		if s.Side == 1 || s.options.Only == robust.LowerSide {
			s.Stage = finished
		}
		s.Side, s.Rounds, s.Began = 1, 0, s.Evaluations
	}
	if err != nil {
		s.Stage = finished
	}
	return s.Stage == finished, err
}

func (s *search) begin() error {
	if err := s.weighBase(); err != nil {
		return err
	}
	s.Evaluations += s.chart()
	s.Columns = []column{s.multiple(s.baseMultiple())}
	s.Basis, s.BestLogEvidence, s.Stage = s.firstBasis(), nothing, admitting
	s.Sides[0].Sign, s.Sides[1].Sign = -1, 1
	if s.options.Only == robust.UpperSide {
		s.Side = 1
	}
	return nil
}

// spent reports whether the work on the side in hand must end.
func (s *search) spent() bool {
	if s.options.Budget > 0 {
		return s.Evaluations-s.Began >= s.options.Budget || s.Rounds >= 10*s.mostRounds()
	}
	const mostEvaluations = 1e8
	return s.Evaluations-s.Began >= mostEvaluations || s.Rounds >= s.mostRounds()
}

func (s *search) mostRounds() int { return 400 + 100*len(s.rows) }

// price adds the extreme column at p, given the optimum over those so far. It
// reports whether every admissible prior has a negative worth, and whether the
// search can go on.
func (s *search) price(p prices, optimum float64) (negative, gained bool, err error) {
	s.Rounds++
	var c column
	var why integralError
	// If quadrature fails on one set, it may succeed on a slightly smaller one.
	for attempt, part := range [...]float64{1e-3, 0.3, 100} {
		if s.low < s.high {
			p.Threshold = part * math.Abs(optimum) / (s.high - s.low)
		}
		near := p
		if p.free() {
			near.Level += float64(attempt) * part * s.Spread / 1000
		}
		if c, err = s.extreme(near); !errors.As(err, &why) {
			break
		}
	}
	if errors.As(err, &why) {
		return false, false, nil
	} else if err != nil {
		return false, false, err
	}
	profit := p.profit(&c)
	// Where the quantity is itself constrained, the pricing function cancels. Rounding then places
	// the edges of a column, which gains next to nothing and whose description would not rebuild it.
	idle := p.Sign != 0 && !p.free() && profit < 7*optimum/8
	if !idle {
		s.Columns = append(s.Columns, c)
	}
	if p.free() {
		negative = c.Prices.Level == p.Level && (c.Posterior.LogEvidence == nothing || p.Sign*c.Posterior.Mean <= p.Level)
		return negative, !negative && profit > optimum, nil
	}
	return profit+p.Threshold*(s.high-s.low) < 0, !idle && profit > optimum, nil
}

// admit takes a step towards a mixture that meets every row.
func (s *search) admit() error {
	var p prices
	m, optimum := s.mix(&p)
	if optimum == 0 {
		s.Admissible, s.Stage, s.Rounds = s.Basis, bounding, 0
		s.offer(m)
		return nil
	}
	var empty, gained bool
	if optimum < 0 && !s.spent() {
		var err error
		if empty, gained, err = s.price(p, optimum); err != nil {
			return err
		}
	}
	switch s.Proven = empty && s.provesEmpty(p, -p.profit(&s.Columns[len(s.Columns)-1])); {
	case gained && !empty:
	case !s.Proven && s.Leeway == 0:
		s.Leeway = 5 * s.accuracy()
		s.Basis = s.firstBasis()
	case empty:
		s.Stage, s.Empty = finished, true
	default:
		return errors.New("could not tell whether any density within the limits meets the moment constraints; loosen them a little, or allow a larger budget")
	}
	return nil
}

// offer keeps an admissible mixture wherever it is the best so far.
func (s *search) offer(m mixture) {
	if !m.found() {
		return
	}
	s.BestLogEvidence = max(s.BestLogEvidence, s.logEvidence(&m))
	for i := range s.Sides {
		if d := &s.Sides[i]; d.Status == "" && (!d.Best.found() || d.Sign*m.Posterior.Mean > d.mean()) {
			d.Best = m
		}
	}
}

// climb makes the best of the columns so far. It leaves the side's prices at a
// level a little beyond its mean, and returns the optimum there.
func (s *search) climb(d *side) float64 {
	for {
		p := prices{Level: -1, Shift: s.Posterior.Log} // with no evidence yet, any will do
		if d.Best.found() {
			const ahead = 1.0 / 16
			aim, _ := s.gaps(d)
			p = prices{Sign: d.Sign, Level: d.mean() + ahead*aim, Shift: d.Best.Posterior.LogEvidence}
		}
		m, optimum := s.mix(&p)
		if math.IsNaN(optimum) {
			return optimum
		}
		s.offer(m)
		if d.Prices = p; !m.found() || p.Sign != 0 && d.mean() <= p.Level {
			return optimum
		}
	}
}

// advance adds a column for a side.
func (s *search) advance(d *side) error {
	before := d.Prices
	optimum := s.climb(d)
	if d.Searched = math.IsNaN(optimum) || s.spent() || s.atOwnLimit(d); !d.Searched {
		settled, gained, err := s.price(d.Prices, optimum)
		if err != nil {
			return err
		}
		d.Settled, d.Searched = settled, settled || !gained
	}
	if !d.Searched && s.low == 0 {
		s.leap(d, before, optimum)
	}
	if !d.Searched {
		return nil
	}
	last := d.Prices
	if s.climb(d); d.Settled {
		d.Prices = last
	}
	if !d.Best.found() {
		return robust.ErrNoEvidence
	}
	return nil
}

// leap adds a column at prices well ahead of a side's, if the evidence has been
// falling. With no lower limit a prior can shun the data, and under a sharp
// likelihood each round alone would lower the log evidence by about 1.
func (s *search) leap(d *side, before prices, optimum float64) {
	p := d.Prices
	fall := before.Shift - p.Shift
	if before.Sign == 0 || !(fall > 0.5) {
		return
	}
	const stride = 2
	p.Level, p.Shift = p.Level+stride*(p.Level-before.Level), p.Shift-stride*fall
	p.Threshold = 1e-3 * math.Abs(optimum) / s.high
	if c, err := s.extreme(p); err == nil {
		s.Columns = append(s.Columns, c)
	}
}

func (s *search) Progress() float64 {
	const usualRounds = 8
	switch within := float64(s.Rounds) / float64(s.Rounds+usualRounds); {
	case s.Stage == finished:
		return 1
	case s.Stage != bounding:
		return 0
	case s.options.Only != robust.BothSides:
		return within
	default:
		return (float64(s.Side) + within) / 2
	}
}

// checkpoint is a search between steps.
type checkpoint struct {
	Version, Rows int
	State         state
	Base          base
}

func (s *search) MarshalBinary() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(checkpoint{robust.Version, len(s.rows), s.state, s.base})
	return data.Bytes(), err
}

func (s *search) UnmarshalBinary(data []byte) error {
	var c checkpoint
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&c); err != nil {
		return fmt.Errorf("unreadable checkpoint: %w", err)
	}
	if c.Version != robust.Version || c.Rows != len(s.rows) {
		return errors.New("the checkpoint is of another problem or version")
	}
	if s.state, s.base = c.State, c.Base; s.Stage == admitting || s.Stage == bounding {
		s.chart()
	}
	return nil
}
