package model

import (
	"fmt"
	"slices"

	"github.com/bip/bip/internal/machine"
)

// WithData returns a copy of j with other observations: one slice for each line, which
// it keeps. Data that a line's arguments name stay as they are. Its error is a [*study.Error].
func (j *Joint) WithData(observed [][]float64) (*Joint, error) {
	return j.altered(func(c *compiler, i int, line *Line) []Line {
		if len(observed[i]) != len(line.Observed) {
			throw(line.Entry.Place.Errorf("%s has %d values, not %d", line.Name, len(line.Observed), len(observed[i])).Fix("give one for each"))
		}
		return []Line{c.line(line.source, line.holding(observed[i]), line.repeats)}
	})
}

// Repeated returns a copy of j in which the experiment is made k times over, with the
// same observations each time. Its error is a [*study.Error].
func (j *Joint) Repeated(k int) (*Joint, error) {
	return j.altered(func(c *compiler, _ int, line *Line) []Line {
		if err := machine.Need(64*float64(k)*float64(line.Len), fmt.Sprintf("%d times the data", k)); err != nil {
			throw(line.Entry.Place.Errorf("%v", err))
		}
		if line.Family == Written || line.Family == "mvnormal" {
			return slices.Repeat([]Line{*line}, k)
		}
		return []Line{c.line(line.source, line.holding(slices.Repeat(line.Observed, k)), line.repeats*k)}
	})
}

// holding returns the line's observations, with other values.
func (l *Line) holding(numbers []float64) *value {
	if l.Family == Written {
		return nil
	}
	v := &value{kind: Number, numbers: numbers, label: l.Name, width: l.Columns}
	if !l.scalar || len(numbers) > 1 {
		v.rows = len(numbers)
	}
	return v
}

func (j *Joint) altered(remake func(c *compiler, i int, line *Line) []Line) (_ *Joint, err error) {
	defer catch(&err)
	c, changed := j.compiler.fork(), *j
	changed.Lines, changed.Altered = nil, true
	for i := range j.Lines {
		changed.Lines = append(changed.Lines, remake(c, i, &j.Lines[i])...)
	}
	changed.total()
	return &changed, nil
}
