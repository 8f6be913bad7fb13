package study

// Risk holds the options of the risk analysis. A zero option has its default.
type Risk struct {
	Listed     bool  `cbor:"1,keyasint,omitempty"`
	Place      Place `cbor:"2,keyasint,omitzero"`
	Replicates int   `cbor:"3,keyasint,omitempty"`
	// Truth holds values of unknowns, each under the unknown's name. The others are
	// drawn from their priors.
	Truth []Setting `cbor:"4,keyasint,omitempty"`
	// Sizes holds numbers of times to repeat the whole experiment.
	Sizes []int   `cbor:"5,keyasint,omitempty"`
	Level float64 `cbor:"6,keyasint,omitempty"`
}

func (s Setting) label() (string, Place) { return s.Datum.label() }

func (o *Risk) set(v value) (err *Error) {
	if part, ok := v.under("truth"); ok {
		return o.setTruth(part)
	}
	switch v.key {
	case "replicates":
		o.Replicates, err = v.count(MaxReplicates)
	case "level":
		o.Level, err = v.level()
	case "truth":
		o.Truth = nil
		fields, err := v.fields("truth: {a: 1.5, u: signal.csv}")
		for _, field := range fields {
			if err := o.setTruth(field); err != nil {
				return err
			}
		}
		return err
	case "sizes":
		return o.setSizes(v)
	default:
		err = v.unknownKey("replicates", "truth", "sizes", "level")
	}
	return err
}

func (o *Risk) setTruth(v value) *Error {
	truth, err := v.setting()
	switch {
	case err != nil:
		return err
	case truth.IsZero():
		return drop(&o.Truth, "true values", v)
	}
	err = truth.Datum.fill()
	o.Truth = put(o.Truth, truth)
	return err
}

func (o *Risk) setSizes(v value) *Error {
	o.Sizes = nil
	for _, item := range v.items() {
		size, err := item.whole(1, MaxRepeats)
		if err != nil {
			return err
		}
		o.Sizes = append(o.Sizes, int(size))
	}
	if len(o.Sizes) > maxSizes {
		return v.place.Errorf("there are more than %d sizes", maxSizes).Fix("list fewer, such as [1, 10, 100]")
	}
	return nil
}

const maxSizes = 100

func (b *builder) checkTruth() *Error {
	for _, truth := range b.Risk.Truth {
		if _, err := lookUp(b.Unknowns, truth.Datum.Name, "unknowns", truth.Datum.Place); err != nil {
			return err
		}
	}
	return nil
}
