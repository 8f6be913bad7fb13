package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// frame takes a number of the brute force, which is always near 1, to the one that the study
// has. Its scale is a power of 2, so the way back is exact. The zero value changes nothing.
type frame struct {
	offset float64
	power  int
}

// badFrames are scales of about 1e-6 and 1e6, and an offset of 1e6.
var badFrames = []frame{{power: -20}, {power: 20}, {offset: 1e6}}

func (f frame) out(x float64) float64  { return f.offset + math.Ldexp(x, f.power) }
func (f frame) back(x float64) float64 { return math.Ldexp(x-f.offset, -f.power) }

// differences returns the frame of a power of a difference, such as a variance.
func (f frame) differences(power int) frame { return frame{power: power * f.power} }

// grain is the rounding that the offset brings, as 16 ulps of it.
func (f frame) grain() float64 { return 16 * 0x1p-52 * f.offset }

// writeOut and writeBack do to a formula what out and back do to a number.
func (f frame) writeOut(text string) string {
	if f == (frame{}) {
		return text
	}
	return fmt.Sprintf("%v + %v*(%s)", f.offset, math.Ldexp(1, f.power), text)
}

func (f frame) writeBack(text string) string {
	if f == (frame{}) {
		return text
	}
	return fmt.Sprintf("((%s - %v)/%v)", text, f.offset, math.Ldexp(1, f.power))
}

// unit returns the frame of the quantity's values.
func (t *trial) unit() frame {
	switch t.kind {
	case evidence:
		return frame{}
	case variance:
		return t.quantity.frame.differences(2)
	case deviation:
		return t.quantity.frame.differences(1)
	}
	return t.quantity.frame
}

// grain is the rounding of the trial's numbers, which are near 1 or else near its offset.
func (t *trial) grain() float64 { return max(0x1p-52, t.frame.grain()) }

// unframed restates a bound in the numbers of the brute force. A density's Numbers stay.
func (t *trial) unframed(b robust.Bound) robust.Bound {
	atoms := func(list []robust.Atom) []robust.Atom {
		list = slices.Clone(list)
		for k := range list {
			list[k].At = slices.Clone(list[k].At[:len(t.axes)])
			for i, a := range t.axes {
				list[k].At[i] = a.back(list[k].At[i])
			}
		}
		return list
	}
	b.Value, b.Outer, b.Witness = t.unit().back(b.Value), t.unit().back(b.Outer), atoms(b.Witness)
	if b.Description != nil {
		d := *b.Description
		d.Atoms, d.Raised = atoms(d.Atoms), slices.Clone(d.Raised)
		for k, stretch := range d.Raised {
			d.Raised[k] = [2]float64{t.axes[0].back(stretch[0]), t.axes[0].back(stretch[1])}
		}
		b.Description = &d
	}
	return b
}
