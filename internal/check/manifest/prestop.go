package manifest

import (
	"encoding/json"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Lifecycle keeps one figure of a container's hooks, whose commands may hold secrets.
type Lifecycle struct {
	// PreStopSeconds is how long the preStop hook is sure to sleep.
	PreStopSeconds float64
}

// UnmarshalJSON takes a hook that it cannot read for one that does not sleep.
func (l *Lifecycle) UnmarshalJSON(data []byte) error {
	var hooks struct {
		PreStop struct {
			Sleep struct {
				Seconds scalar `json:"seconds"`
			} `json:"sleep"`
			Exec struct {
				Command []scalar `json:"command"`
			} `json:"exec"`
		} `json:"preStop"`
	}
	if json.Unmarshal(data, &hooks) == nil {
		var command []string
		for _, word := range hooks.PreStop.Exec.Command {
			command = append(command, word.text)
		}
		l.PreStopSeconds = max(sleepSeconds(hooks.PreStop.Sleep.Seconds.text), commandSleep(command))
	}
	return nil
}

var (
	shells = []string{"sh", "bash", "ash", "dash", "zsh"}
	// scriptFlag is -c, alone or among others as in -ec.
	scriptFlag = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	// After one of these words, a script may never reach its next sleep.
	branchWords = []string{"if", "while", "until", "for", "case", "exit", "function", "{", "("}
	// scriptStep is a command and the operator that ends it. Quotes, comments and redirections hide operators.
	scriptStep = regexp.MustCompile(`((?:"[^"]*"|'[^']*'|\B#.*|>&|&>|[^;&|\n])*)(&&|\|\||[;&|\n]|$)`)
	sleepTime  = regexp.MustCompile(`^(\d*\.?\d+)([smhd]?)$`)
	unitLength = map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
)

func commandSleep(command []string) float64 {
	for len(command) > 0 && slices.Contains([]string{"env", "busybox", "exec"}, path.Base(command[0])) {
		command = command[1:]
	}
	if len(command) < 2 {
		return 0
	}
	program, arguments := path.Base(command[0]), command[1:]
	if program == "sleep" {
		return sleepSeconds(arguments[0])
	}
	flag := slices.IndexFunc(arguments[:len(arguments)-1], scriptFlag.MatchString)
	if flag < 0 || !slices.Contains(shells, program) {
		return 0
	}
	return scriptSleep(arguments[flag+1])
}

// scriptSleep adds up the sleeps that a shell script reaches when all goes well.
func scriptSleep(script string) float64 {
	// A closing & puts a whole list such as `a && b` in the background.
	total, beforeList, previous := 0.0, 0.0, ""
	for _, step := range scriptStep.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		words, operator := strings.Fields(step[1]), step[2]
		if len(words) == 0 {
			continue
		}
		onlyOnFailure := previous == "||"
		previous = operator
		switch {
		case words[0] == "exit" && onlyOnFailure:
		case slices.Contains(branchWords, words[0]) || strings.Contains(words[0], "(") && !strings.Contains(words[0], "$("):
			return total
		case !onlyOnFailure:
			total += commandSleep(words)
		}
		switch operator {
		case "&":
			total = beforeList
		case ";", "\n":
			beforeList = total
		}
	}
	return total
}

// sleepSeconds reads sleep's argument. A variable counts as 0.
func sleepSeconds(argument string) float64 {
	argument = strings.Trim(argument, `"'`)
	if argument == "infinity" || argument == "inf" {
		return math.Inf(1)
	}
	parts := sleepTime.FindStringSubmatch(argument)
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // too large a number gives infinity
	return number * unitLength[parts[2]]
}
