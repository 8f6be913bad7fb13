package summary

// Detail is what is kept of a posterior for plots and for export, apart from its [Summary].
type Detail struct {
	// Chains holds the kept draws. All chains have the same length.
	Chains []Chain `cbor:"1,keyasint,omitempty"`
	// Stride is how many draws were made for each that is kept.
	Stride int `cbor:"2,keyasint,omitempty"`
	// Marginals holds the distribution of each scalar, where it was found by quadrature.
	Marginals []Marginal `cbor:"3,keyasint,omitempty"`
}

// Chain is a run of draws, in the order in which they were made.
type Chain struct {
	// Values holds one draw after another, each with every scalar of the unknowns.
	Values Numbers `cbor:"1,keyasint,omitempty"`
	// LogDensity holds the log-likelihood plus the log-prior of each draw, or is nil.
	LogDensity Numbers `cbor:"2,keyasint,omitempty"`
	// Divergent lists the draws whose trajectory broke down.
	Divergent []int `cbor:"3,keyasint,omitempty"`
}

// Marginal is the distribution of one scalar: a density, some point masses, or both.
type Marginal struct {
	// Density holds the density at each of the rising points At.
	At      Numbers `cbor:"1,keyasint,omitempty"`
	Density Numbers `cbor:"2,keyasint,omitempty"`
	// Mass holds the probability of each of the rising points Atoms.
	Atoms Numbers `cbor:"3,keyasint,omitempty"`
	Mass  Numbers `cbor:"4,keyasint,omitempty"`
}
