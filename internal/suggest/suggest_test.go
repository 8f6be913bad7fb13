package suggest

import "testing"

func TestRemedy(t *testing.T) {
	keys := []string{"unknowns", "constraints", "quantities", "x", "tolerance"}
	const all = "the keys are unknowns, constraints, quantities, x, tolerance"
	for word, want := range map[string]string{
		"constrains": "did you mean constraints?",
		"Unknowns":   "did you mean unknowns?",
		"quantity":   "did you mean quantities?",
		"tol":        "did you mean tolerance?",
		"X":          "did you mean x?",
		"z":          all, // one letter is no evidence for another
		"elephant":   all,
	} {
		if got := Remedy(word, "keys", keys); got != want {
			t.Errorf("Remedy(%q) = %q, want %q", word, got, want)
		}
	}
}
