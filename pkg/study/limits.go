package study

// Input past one of these limits is refused.
const (
	// MaxStudyBytes limits the size of a study file.
	MaxStudyBytes = 16 << 20
	// MaxDataBytes limits the size of a data file.
	MaxDataBytes = 1 << 30
	// MaxRows limits the length of a data column.
	MaxRows = 2_000_000
	// MaxColumns limits the columns of a table or of a matrix in a text file.
	MaxColumns = 100_000
	// MaxValues limits the values of a matrix, not counting the zeros of a sparse one.
	MaxValues = 80_000_000
	// MaxEntries limits the entries under one key, and the named columns of a table.
	MaxEntries = 1000
	// MaxSize limits the elements of all unknowns together.
	MaxSize = 1 << 22
	// MaxDraws and MaxChains limit a posterior's sample.
	MaxDraws, MaxChains = 100_000_000, 1024
	// MaxReplicates limits the simulated data sets of risk, and MaxRepeats each of its sizes.
	MaxReplicates, MaxRepeats = 10_000_000, 1_000_000
	// MaxNameBytes limits the length of a name.
	MaxNameBytes = 200
	// MaxSweepPoints limits the number of points in a sweep.
	MaxSweepPoints = 1_000_000
)
