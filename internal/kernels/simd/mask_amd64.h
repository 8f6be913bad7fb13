// MASK points reg at the mask for VMASKMOVPD of the first count lanes, of at most 8.
// It negates count.
#define MASK(count, reg) \
	LEAQ ·masks+128(SB), reg \
	NEGQ count              \
	LEAQ (reg)(count*8), reg
