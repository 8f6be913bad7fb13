package posterior

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
)

// Report is how far [Direct] has come.
type Report struct {
	// Summary is final once the crew has done all that was asked. Until then it is the best so far, or nil.
	Summary *summary.Summary `cbor:"1,keyasint,omitempty"`
	Record  Record           `cbor:"2,keyasint,omitzero"`
	// Schedule is the segments into which each chain was cut.
	Schedule []Segment `cbor:"3,keyasint,omitempty"`
	// Particles is the size of each block, if the method is SMC.
	Particles int `cbor:"4,keyasint,omitempty"`
	// Plan is set if Schedule is that of the independent draws of a linear Gaussian study.
	Plan *linearPlan `cbor:"20,keyasint,omitempty"`
}

// Direct leads a crew to the posterior. It keeps nothing, and is quick: where
// the crew has not finished, call it again when it has.
//
// earlier is nil, or a report on the same joint density and seed. The chains are
// then cut where they were before, so a crew that keeps outcomes repeats no draw.
func Direct(crew Crew, o Options, earlier *Report) (*Report, error) {
	d := &director{crew: crew, Options: o, earlier: cmp.Or(earlier, &Report{})}
	d.Schedule, d.Particles = d.earlier.Schedule, d.earlier.Particles
	err := d.direct()
	if d.waiting && d.Summary != nil {
		d.Summary.Warnings = append(d.Summary.Warnings, "the draws are not finished")
	}
	return &d.Report, err
}

type director struct {
	Options
	Report
	crew    Crew
	earlier *Report
	choice  *choice
	// atlas names the modes, if they were sought.
	atlas []Ref
	// waiting is set once the crew has something left to do.
	waiting bool
}

// ask returns the outcomes of some tasks. ok is false if the director must stop here.
func (d *director) ask(tasks ...Task) (_ []Outcome, ok bool, _ error) {
	outcomes, done, err := d.crew.Ask(tasks...)
	d.waiting = !done
	if i := slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Conflict != nil }); i >= 0 {
		return nil, false, &ConflictError{outcomes[i].Conflict}
	}
	return outcomes, done && err == nil, err
}

func (d *director) choose(t Task) (ok bool, err error) {
	t.Kind, t.Seed, t.Brief = choosing, d.Seed, d.Brief
	outcomes, ok, err := d.ask(t)
	if !ok {
		return false, err
	}
	if d.choice, d.atlas = outcomes[0].Choice, nil; outcomes[0].Kept != nil {
		d.atlas = []Ref{*outcomes[0].Kept}
	}
	return true, nil
}

func (d *director) direct() error {
	if ok, err := d.choose(Task{Method: d.method(), Sampled: d.Sampled}); !ok {
		return err
	}
	if d.choice.Linear {
		return d.linear()
	}
	if d.choice.Method != Quadrature {
		return d.draw()
	}
	outcomes, ok, err := d.ask(Task{Kind: solving, Level: d.level(), Brief: d.Brief, Insist: d.method() != Auto})
	if !ok {
		return err
	}
	solved, obstacle := outcomes[0].Summary, outcomes[0].Obstacle
	if solved != nil {
		solved.Reason, d.Summary, d.Record.Marginals = d.choice.Reason, solved, outcomes[0].Kept
		if !slices.ContainsFunc(solved.Quantities, unsolved) {
			return nil
		}
	}
	if ok, err = d.choose(Task{Method: Auto, Sampled: true, Lead: outcomes[0].Lead}); ok {
		if solved == nil {
			d.choice.Reason = fmt.Sprintf("quadrature does not serve (%s), and %s", obstacle, d.choice.Reason)
		}
		err = d.draw()
	}
	if solved != nil && err == nil {
		d.complete(solved)
	}
	return err
}

// unsolved reports whether a quantity was left to be estimated from draws.
func unsolved(q summary.Quantity) bool { return q.Value == nil }

// complete returns to a summary that lacked some quantities, and takes those from the draws.
func (d *director) complete(solved *summary.Summary) {
	drawn := d.Summary
	if d.Summary = solved; d.waiting {
		return
	}
	for i, q := range solved.Quantities {
		if unsolved(q) {
			solved.Quantities[i] = drawn.Quantities[i]
		}
	}
	solved.Warnings = append(solved.Warnings, drawn.Warnings...)
	solved.Notes = append(solved.Notes, fmt.Sprintf("the quantities that have a Monte Carlo error were estimated from %d draws by %s", drawn.Sampling.Draws, drawn.Method))
}

// acceptances are the targets at which NUTS runs, alone or within Gibbs, one after another
// while any trajectory diverges. Zero is the sampler's own.
var acceptances = []float64{0, 0.95, 0.995}

// Chains give way to a stronger method if their R-hat is above hopeless in the first round, or stubborn later.
const hopeless, stubborn = 1.5, 1.1

// draw runs the chosen sampler, and stronger ones while its chains disagree. Where the modes are only
// candidates, chains start at each of them, and jump only if that shows them to be separate.
func (d *director) draw() error {
	c := d.choice
	jumps, tempers := c.Modes > 1 && c.Method != string(sample.SMC), c.Tempers && c.Method != string(sample.SMC)
	if c.Rough && (!jumps || cmp.Or(d.Chains, c.Chains) >= c.Modes) {
		last, err := d.runChains(false, jumps || tempers)
		if err != nil || d.waiting || !last.apart(stubborn) {
			return err
		}
	}
	if jumps || !c.Rough {
		if jumps && c.Reason != "" {
			c.Reason += fmt.Sprintf(", and the chains jump between the %d modes that a search found", c.Modes)
		}
		last, err := d.runChains(jumps, tempers)
		if err != nil || d.waiting || !last.apart(stubborn) {
			return err
		}
	}
	c.Reason = fmt.Sprintf("chains by %s did not agree (R-hat %.2f), as when each stays in one of several modes", c.Method, d.Summary.Sampling.RHat)
	return (&attempt{director: d, method: string(sample.SMC), jump: jumps}).run()
}

// runChains runs the chosen sampler, again with shorter steps while any trajectory diverges.
func (d *director) runChains(jump, replaceable bool) (last *attempt, err error) {
	for i, acceptance := range acceptances {
		last = &attempt{director: d, method: d.choice.Method, acceptance: acceptance, jump: jump, replaceable: replaceable, fragile: i+1 < len(acceptances)}
		if err = last.run(); err != nil || d.waiting || !last.diverged {
			break
		}
	}
	return last, err
}

// attempt is one sampler's way to a summary.
type attempt struct {
	*director
	method     string
	acceptance float64
	jump       bool
	// replaceable is set if a stronger method can take over from chains that disagree.
	replaceable bool
	// fragile is set if it is to be given up at a divergence, and diverged once it has been.
	fragile, diverged bool

	// cuts holds the segments so far, and segments what each chain has kept of them.
	cuts     []Segment
	segments [][]Ref
	// spent counts evaluations.
	spent int64
}

// apart reports whether the chains disagree by more than an R-hat, and a stronger method should take over.
func (a *attempt) apart(rhat float64) bool {
	const enough = 1000
	s := a.Summary.Sampling
	byChance, _ := limits(s, a.choice.Dim, leastESS)
	return a.replaceable && s.RHat > max(rhat, byChance) && s.Draws >= enough
}

// run makes the draws that were asked for, or else round after round until they are good or the budget is spent.
func (a *attempt) run() error {
	const mostGrowth = 8
	goal, budget := a.choice.goal(a.Brief), a.Budget
	// Chains that start at several modes soon show whether they stay there.
	trial, tolerated := a.choice.Modes > 1 && !a.jump && a.replaceable, hopeless
	if trial {
		tolerated = stubborn
	}
	draws := cmp.Or(a.Draws, a.choice.firstDraws(a.Brief || trial))
	for ; ; tolerated = stubborn {
		layout, ok, err := a.extend(draws)
		if !ok || a.diverged {
			return err
		}
		draws = layout.Chains * a.cuts[len(a.cuts)-1].End
		budget = cmp.Or(budget, a.choice.budget(a.spent))
		affordable := float64(budget) / float64(max(a.spent, int64(draws)))
		task := Task{Kind: summarising, Method: a.method, Seed: a.Seed, Brief: a.Brief, Level: a.level(), Layout: layout, Jump: a.jump}
		if a.Draws == 0 && affordable > 1.25 {
			task.Goal = goal
		}
		segments := slices.Concat(a.segments...)
		task.Inputs = slices.Concat(a.atlas, segments)
		outcomes, ok, err := a.ask(task)
		if !ok {
			return err
		}
		a.Summary, a.Record.Layout, a.Record.Segments = outcomes[0].Summary, layout, segments
		if a.Summary.Reason = a.choice.Reason; outcomes[0].Shortfall == 0 {
			a.advise(affordable <= 1.25, budget)
			return nil
		}
		if a.apart(tolerated) {
			return nil
		}
		draws = int(math.Ceil(float64(draws) * min(max(1.2*outcomes[0].Shortfall, 1.5), mostGrowth, affordable)))
	}
}

// advise adds to the warnings of chains that have not converged what would let them go on.
func (a *attempt) advise(spent bool, budget int64) {
	switch s := a.Summary; {
	case judge(s.Sampling, a.choice.Dim, leastESS) == 0:
	case a.Draws > 0:
		s.Warnings = append(s.Warnings, "ask for more draws, or leave draws out to run until the chains converge")
	case spent:
		s.Warnings = append(s.Warnings, fmt.Sprintf("the budget of %d evaluations is spent; raise budget to go on from here", budget))
	}
}
