//go:build race

package testbed

// raceDetector is set under go test -race. The binary under test is then built with it too.
const raceDetector = true
