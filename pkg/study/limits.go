package study

import "github.com/bip/bip/internal/datafile"

// Input past one of these limits is refused.
const (
	// MaxStudyBytes limits the size of a study file.
	MaxStudyBytes = 16 << 20
	// MaxNesting limits the depth of lists and maps within each other.
	MaxNesting = 32
	// MaxDataBytes limits the size of a data file.
	MaxDataBytes = datafile.MaxBytes
	// MaxRows limits the length of a data column.
	MaxRows = datafile.MaxRows
	// MaxColumns limits the columns of a table or of a matrix in a text file.
	MaxColumns = datafile.MaxColumns
	// MaxValues limits the values of a matrix, not counting the zeros of a sparse one.
	MaxValues = datafile.MaxValues
	// MaxEntries limits the entries under one key, and the named columns of a table.
	MaxEntries = datafile.MaxNamed
	// MaxSize limits the elements of all unknowns together.
	MaxSize = 1 << 22
	// MaxDraws limits a posterior's sample.
	MaxDraws = 100_000_000
	// MaxChains limits the chains that draw it.
	MaxChains = 1024
	// MaxReplicates limits the simulated data sets of risk.
	MaxReplicates = 10_000_000
	// MaxRepeats limits each of the sizes of risk.
	MaxRepeats = 1_000_000
	// MaxNameBytes limits the length of a name.
	MaxNameBytes = 200
	// MaxSweepPoints limits the number of points in a sweep.
	MaxSweepPoints = 1_000_000
)
