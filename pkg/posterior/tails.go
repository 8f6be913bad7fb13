package posterior

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/diagnose"
)

// mayLackMoments reports whether an unknown's range and prior leave room for heavy tails.
func mayLackMoments(j *model.Joint, b *model.Block) bool {
	return math.IsInf(b.High-b.Low, 0) && (heavy(&b.Prior.Law) ||
		slices.ContainsFunc(b.Prior.Parents, func(parent int) bool { return mayLackMoments(j, &j.Blocks[parent]) || j.Blocks[parent].Low == 0 }))
}

func heavy(law *model.Law) bool {
	if law.Family == "student" {
		if freedom, known := law.Args[0].Constant(); known {
			return slices.Min(freedom) <= 2
		}
	}
	return law.Family == model.Flat || law.Family == "cauchy" || law.Family == "student" || slices.ContainsFunc(law.Parts, heavy)
}

// momentsOf counts those of the first two moments that draws can estimate. The limits
// lie short of 1 and 1/2, where they cease to exist, since chains seldom visit a far tail.
func momentsOf(series *diagnose.Series) int {
	switch far, near := series.TailIndex(0.02), series.TailIndex(0.1); {
	case max(far, near-0.15) <= 0.45:
		return 2
	case max(far, near-0.1) <= 0.7:
		return 1
	}
	return 0
}

// noteTails takes out the moments that the tails do not allow.
func (s *summariser) noteTails() {
	r, none := s.summary, math.NaN()
	var lacking [2][]string
	for i, scalar := range s.scalars {
		if scalar.moments == 2 {
			continue
		}
		lacking[scalar.moments], r.SD[i], r.SDError[i] = append(lacking[scalar.moments], s.Joint.Name(i)), none, none
		if scalar.moments == 0 {
			r.Mean[i], r.MeanError[i] = none, none
		}
	}
	for k, names := range lacking {
		if names != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("the draws of %s have tails so heavy that %s may not exist; use the median and the interval",
				some(names), [2]string{"a mean and an sd", "an sd"}[k]))
		}
	}
}
