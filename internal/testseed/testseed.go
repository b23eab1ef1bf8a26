// Package testseed makes property tests repeatable.
package testseed

import (
	"errors"
	"flag"
	"strconv"
)

// Fix has rapid try the same inputs in every run, so many for each property.
// Call it from TestMain. The flag -rapid.seed=0 then tries new ones.
func Fix(checks int) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true"), flag.Set("rapid.checks", strconv.Itoa(checks))); err != nil {
		panic(err) // The test does not import rapid.
	}
}
