package study

// Fit holds the options of the fit analysis. A zero option has its default.
type Fit struct {
	Listed bool   `cbor:"1,keyasint,omitempty"`
	Place  Place  `cbor:"2,keyasint,omitzero"`
	Method string `cbor:"3,keyasint,omitempty"`
	// Alpha, Rank and Iterations set the amount of regularisation, or name the rule for it.
	Alpha      Setting `cbor:"4,keyasint,omitzero"`
	Rank       Setting `cbor:"5,keyasint,omitzero"`
	Iterations Setting `cbor:"6,keyasint,omitzero"`
	Step       Setting `cbor:"7,keyasint,omitzero"`
	// Tikhonov's penalty is on differences of this Order, or on Matrix, of the unknowns less Toward.
	Order  int     `cbor:"8,keyasint,omitempty"`
	Matrix Setting `cbor:"9,keyasint,omitzero"`
	Toward Setting `cbor:"10,keyasint,omitzero"`
	// Enforce is how ranges and support constraints are kept.
	Enforce string  `cbor:"11,keyasint,omitempty"`
	Level   float64 `cbor:"12,keyasint,omitempty"`
	// Starts is the number of searches, and Budget the most steps of each.
	Starts int `cbor:"13,keyasint,omitempty"`
	Budget int `cbor:"14,keyasint,omitempty"`
	// Draws is the number of simulated data sets that give the errors, where nothing else does.
	Draws int `cbor:"15,keyasint,omitempty"`
}

var (
	parameterRules = []string{"gcv", "lcurve", "discrepancy"}
	// settingRules holds the rules that each option takes.
	settingRules = map[string][]string{"alpha": parameterRules, "rank": parameterRules, "iterations": parameterRules}
)

func (o *Fit) settings() []*Setting {
	return []*Setting{&o.Alpha, &o.Rank, &o.Iterations, &o.Step, &o.Matrix, &o.Toward}
}

func (o *Fit) set(v value) (err *Error) {
	whole := func(least, most int64) (int, *Error) {
		n, err := v.whole(least, most)
		return int(n), err
	}
	switch v.key {
	case "method":
		o.Method, err = v.choice("least_squares", "map", "tikhonov", "tsvd", "landweber", "kaczmarz", "cgls")
	case "alpha":
		o.Alpha, err = v.setting(parameterRules...)
	case "rank":
		o.Rank, err = v.setting(parameterRules...)
	case "iterations":
		o.Iterations, err = v.setting(parameterRules...)
	case "step":
		o.Step, err = v.setting()
	case "order":
		o.Order, err = whole(0, 2)
	case "starts":
		o.Starts, err = whole(1, 100_000)
	case "budget":
		o.Budget, err = whole(1, 1_000_000_000)
	case "draws":
		o.Draws, err = whole(2, 100_000)
	case "matrix":
		o.Matrix, err = v.setting()
	case "toward":
		if o.Toward, err = v.setting(); err == nil {
			err = o.Toward.Datum.fill()
		}
	case "enforce":
		o.Enforce, err = v.choice("transform", "project", "reject")
	case "level":
		o.Level, err = v.level()
	default:
		err = v.unknownKey("method", "alpha", "rank", "iterations", "step", "order", "matrix", "toward", "enforce", "level", "starts", "budget", "draws")
	}
	return err
}
