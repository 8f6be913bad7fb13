package study

// Input past one of these limits is refused.
const (
	// MaxStudyBytes limits the size of a study file.
	MaxStudyBytes = 16 << 20
	// MaxDataBytes limits the size of a data file.
	MaxDataBytes = 256 << 20
	// MaxRows limits the length of a data column.
	MaxRows = 2_000_000
	// MaxEntries limits the entries under one key, the scalars in all unknowns, and
	// the columns of a table.
	MaxEntries = 1000
	// MaxSize limits the length of a vector unknown.
	MaxSize = 32
	// MaxNameBytes limits the length of a name.
	MaxNameBytes = 200
	// MaxSweepPoints limits the number of points in a sweep.
	MaxSweepPoints = 1_000_000
)
