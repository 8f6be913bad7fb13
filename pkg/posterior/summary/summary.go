// Package summary holds what is reported of a posterior, whichever method found it.
//
// Its types are stored as CBOR, so the numbers in their tags are never changed or
// reused. A number that does not exist, or is not known, is NaN.
package summary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Summary describes a posterior. Each of its [Numbers] has one value for every
// scalar of the unknowns, in the study's order with images row-major, or is nil
// where the method gives none.
type Summary struct {
	// Method is the one that was used, never "auto". Reason says why, if it was chosen for the user.
	Method string `cbor:"1,keyasint"`
	Reason string `cbor:"2,keyasint,omitempty"`
	// Level is the probability within each interval and each HPD set.
	Level float64 `cbor:"3,keyasint"`

	Mean   Numbers `cbor:"4,keyasint,omitempty"`
	SD     Numbers `cbor:"5,keyasint,omitempty"`
	Median Numbers `cbor:"6,keyasint,omitempty"`
	// MAD is the median distance from the median, unscaled.
	MAD Numbers `cbor:"7,keyasint,omitempty"`
	// MAP is the point of greatest joint density.
	MAP Numbers `cbor:"8,keyasint,omitempty"`
	// Low and High are the ends of the equal-tailed intervals.
	Low  Numbers `cbor:"9,keyasint,omitempty"`
	High Numbers `cbor:"10,keyasint,omitempty"`
	HPD  Sets    `cbor:"11,keyasint,omitzero"`

	// MeanError, SDError and QuantileError are Monte Carlo standard errors, or else
	// estimates of the numerical error. The last is the greatest of those of Median, Low and High.
	MeanError     Numbers `cbor:"12,keyasint,omitempty"`
	SDError       Numbers `cbor:"13,keyasint,omitempty"`
	QuantileError Numbers `cbor:"14,keyasint,omitempty"`

	LogEvidence *Estimate `cbor:"15,keyasint,omitempty"`
	// Modes is in order of falling mass.
	Modes []Mode `cbor:"16,keyasint,omitempty"`
	// Quantities parallels those of the study.
	Quantities []Quantity `cbor:"17,keyasint,omitempty"`
	// Sampling is set if the summary was made from draws.
	Sampling *Sampling `cbor:"18,keyasint,omitempty"`
	// Warnings says in plain words why the numbers may be wrong. A clean result has none.
	Warnings []string `cbor:"19,keyasint,omitempty"`
	// Notes says what else a reader should know, such as why a number is missing.
	Notes []string `cbor:"20,keyasint,omitempty"`
}

// Estimate is a number with its standard error.
type Estimate struct {
	Value float64 `cbor:"1,keyasint"`
	Error float64 `cbor:"2,keyasint,omitempty"`
}

// Mode is a local maximum of the density, with the probability near it.
type Mode struct {
	At   Numbers `cbor:"1,keyasint"`
	Mass float64 `cbor:"2,keyasint"`
	// Error is the standard error of Mass.
	Error float64 `cbor:"3,keyasint,omitempty"`
}

// Quantity is the value of one of a study's quantities, element by element.
type Quantity struct {
	Value Numbers `cbor:"1,keyasint"`
	// Error parallels Value, or is nil where the value is exact.
	Error Numbers `cbor:"2,keyasint,omitempty"`
	// Vector distinguishes a vector of one element from a scalar.
	Vector bool `cbor:"3,keyasint,omitempty"`
	// Reason says why a value is NaN.
	Reason string `cbor:"4,keyasint,omitempty"`
}

// Sampling describes the draws behind a summary.
type Sampling struct {
	Chains int `cbor:"1,keyasint"`
	// Draws counts those of all chains, after warm-up.
	Draws int `cbor:"2,keyasint"`
	// Kept counts the draws that were stored. It is less than Draws if they were thinned.
	Kept int `cbor:"3,keyasint"`
	// RHat is the worst over the unknowns, and BulkESS and TailESS are the least.
	RHat    float64 `cbor:"4,keyasint"`
	BulkESS float64 `cbor:"5,keyasint"`
	TailESS float64 `cbor:"6,keyasint"`
	// Divergences counts the draws whose trajectory broke down.
	Divergences int `cbor:"7,keyasint,omitempty"`
	// Acceptance is the mean probability of accepting a proposal, or NaN if there are none.
	Acceptance float64 `cbor:"8,keyasint"`
}

// Sets holds, for each scalar, a set that is one or more intervals.
type Sets struct {
	// Low and High are the outer ends of each set.
	Low  Numbers `cbor:"1,keyasint,omitempty"`
	High Numbers `cbor:"2,keyasint,omitempty"`
	// Split holds the sets that are more than one interval, by scalar.
	Split []Split `cbor:"3,keyasint,omitempty"`
}

// Split is one scalar's set, as rising intervals.
type Split struct {
	Scalar    int          `cbor:"1,keyasint"`
	Intervals [][2]float64 `cbor:"2,keyasint"`
}

// Add appends the set of the next scalar.
func (s *Sets) Add(intervals [][2]float64) {
	if len(intervals) > 1 {
		s.Split = append(s.Split, Split{len(s.Low), intervals})
	}
	s.Low, s.High = append(s.Low, intervals[0][0]), append(s.High, intervals[len(intervals)-1][1])
}

// At returns the set of a scalar, as rising intervals, or nil if there is none.
func (s *Sets) At(scalar int) [][2]float64 {
	if math.IsNaN(s.Low.At(scalar)) {
		return nil
	}
	if i, found := slices.BinarySearchFunc(s.Split, scalar, func(split Split, scalar int) int { return split.Scalar - scalar }); found {
		return s.Split[i].Intervals
	}
	return [][2]float64{{s.Low[scalar], s.High[scalar]}}
}

// Gaussian returns all that follows from the mean and standard deviations of a
// Gaussian posterior. The caller adds the method, the evidence and the quantities.
func Gaussian(mean, sd []float64, level float64) *Summary {
	s := &Summary{Level: level, Mean: mean, SD: sd, Median: mean, MAP: mean, Modes: []Mode{{At: mean, Mass: 1}}}
	reach, quartile := math.Sqrt2*math.Erfinv(level), math.Sqrt2*math.Erfinv(0.5)
	s.MAD = floats.ScaleTo(make(Numbers, len(sd)), quartile, sd)
	s.Low = floats.AddScaledTo(make(Numbers, len(sd)), mean, -reach, sd)
	s.High = floats.AddScaledTo(make(Numbers, len(sd)), mean, reach, sd)
	s.HPD = Sets{Low: s.Low, High: s.High}
	return s
}
