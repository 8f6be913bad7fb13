package study

// Posterior holds the options of the posterior analysis. A zero option has its default.
type Posterior struct {
	Listed bool   `cbor:"1,keyasint,omitempty"`
	Place  Place  `cbor:"2,keyasint,omitzero"`
	Method string `cbor:"3,keyasint,omitempty"`
	// Draws is the number kept, in all chains together.
	Draws  int     `cbor:"4,keyasint,omitempty"`
	Chains int     `cbor:"5,keyasint,omitempty"`
	Level  float64 `cbor:"6,keyasint,omitempty"`
	// Budget limits the evaluations of the model where Draws is left out.
	Budget int64 `cbor:"7,keyasint,omitempty"`
}

func (o *Posterior) set(v value) (err *Error) {
	switch v.key {
	case "method":
		o.Method, err = v.choice("auto", "exact", "quadrature", "cholesky", "rto", "gibbs", "pcn", "metropolis", "nuts", "smc")
	case "draws":
		o.Draws, err = v.count(MaxDraws)
	case "chains":
		o.Chains, err = v.count(MaxChains)
	case "level":
		o.Level, err = v.level()
	case "budget":
		o.Budget, err = v.whole(1, 1<<53)
	default:
		err = v.unknownKey("method", "draws", "chains", "level", "budget")
	}
	return err
}
