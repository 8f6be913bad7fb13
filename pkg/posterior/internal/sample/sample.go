// Package sample stands in for the samplers, and refuses every study.
package sample

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/bip/bip/pkg/model"
)

type Method string

const NUTS, Metropolis, PCN, Gibbs, SMC Method = "nuts", "metropolis", "pcn", "gibbs", "smc"

var ErrNoStart = errors.New("this version has no samplers")

type Options struct {
	Seed       uint64
	Index      int
	Start      []float64
	Acceptance float64
	Brief      bool
}

type Stats struct {
	Draws, Divergences, Saturated int
	Acceptance                    float64
}

type state interface {
	Step(context.Context) (bool, error)
	Evaluations() int64
	MarshalBinary() ([]byte, error)
	UnmarshalBinary([]byte) error
}

type chain interface {
	state
	X() []float64
	Warmup() int
	LogDensity() float64
	Stats() Stats
	MoveTo([]float64) error
}

type block interface {
	state
	Draw(int) ([]float64, float64)
	Progress() float64
	LogEvidence() float64
}

type space interface {
	Dim() int
	Continuous() int
	LogDensity(z, grad []float64) float64
	ToX(x, z []float64)
	ToZ(z, x []float64)
	Start(*rand.Rand, []float64) error
	Err() error
}

type (
	Chain   struct{ chain }
	Block   struct{ block }
	Space   struct{ space }
	Sampler struct{}
)

func Check(*model.Joint, Method) error           { return ErrNoStart }
func Suggest(*model.Joint) Method                { return NUTS }
func New(*model.Joint, Method) (*Sampler, error) { return nil, ErrNoStart }
func NewSpace(*model.Joint) (*Space, error)      { return nil, ErrNoStart }
func Evidence([]float64) (value, doubt float64)  { return 0, 0 }
func (*Sampler) Chain(Options) *Chain            { return nil }
func (*Sampler) Block(_ uint64, _, _ int) *Block { return nil }
