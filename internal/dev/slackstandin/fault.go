package slackstandin

import (
	"fmt"
	"net/http"
	"time"
)

// Fault is a way for a call to go wrong. The zero Fault lets a call through,
// which in a script delays the faults after it.
type Fault struct {
	outcome string
	stores  bool
	respond http.HandlerFunc
}

// Error answers with a Slack error code, such as "not_in_channel".
func Error(code string) Fault { return answering(refusal(code)) }

// RateLimited answers 429, with Retry-After rounded up to whole seconds.
func RateLimited(retryAfter time.Duration) Fault { return answering(tooManyRequests(retryAfter)) }

func answering(a answer) Fault {
	return Fault{outcome: a.Error, respond: func(w http.ResponseWriter, _ *http.Request) { a.write(w) }}
}

// Status answers with an HTTP status and no JSON, as a proxy would.
func Status(code int) Fault {
	return Fault{outcome: fmt.Sprint("http_", code), respond: func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, http.StatusText(code), code)
	}}
}

// EmptyReply answers 200 with neither "ok" nor "error".
func EmptyReply() Fault {
	return Fault{outcome: "empty", respond: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	}}
}

// Cut closes the connection without an answer.
func Cut() Fault {
	return Fault{outcome: "cut", respond: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}
}

// AfterStoring makes the call take effect before it goes wrong.
func (f Fault) AfterStoring() Fault {
	f.stores = true
	return f
}

// StoreThenCut carries out the call and closes the connection without an answer.
func StoreThenCut() Fault { return Cut().AfterStoring() }

// StoreThenError carries out the call and answers with an error code all the
// same, as Slack may with "fatal_error".
func StoreThenError(code string) Fault { return Error(code).AfterStoring() }

// StoreThenHang carries out the call, runs stored (if not nil), and then stays
// silent until the client goes away.
func StoreThenHang(stored func()) Fault {
	return Fault{outcome: "hung", stores: true, respond: func(_ http.ResponseWriter, r *http.Request) {
		if stored != nil {
			stored()
		}
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	}}
}

func (f Fault) carriesOut() bool { return f.respond == nil || f.stores }

// Script queues faults for a method ("" for any), to be used up one a call.
// They come before any lasting fault.
func (s *Server) Script(method string, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[method] = append(s.scripts[method], faults...)
}

// Break makes every call to a method ("" for all) fail until [Server.Mend].
func (s *Server) Break(method string, f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken[method] = f
}

// Mend ends every lasting fault. Scripted ones stay queued.
func (s *Server) Mend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.broken)
}

func (s *Server) nextFault(method string) Fault {
	for _, key := range []string{method, ""} {
		if script := s.scripts[key]; len(script) > 0 {
			s.scripts[key] = script[1:]
			return script[0]
		}
	}
	if fault, found := s.broken[method]; found {
		return fault
	}
	return s.broken[""]
}
