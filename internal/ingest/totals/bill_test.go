package totals_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodefall/nodefall/internal/store/document"
)

// BenchmarkADayOfTotals counts the records that one day's pass reads, for 5,000 Nodes of which a tenth are replaced
// daily, and 30 Pods on each new one. It also times a report of the five days.
func BenchmarkADayOfTotals(b *testing.B) {
	const nodes, replaced, pods, days = 5000, 500, 30, 5
	s := newScene(b)
	for i := range nodes {
		s.create(fmt.Sprint("node-", i), fmt.Sprint("zone-", i%60), 0)
	}
	s.reach(0)
	var reads map[document.Collection]int
	var pass time.Duration
	for d := range days {
		for i := d * replaced; i < (d+1)*replaced; i++ {
			at, name := time.Duration(i)*day/replaced, fmt.Sprint("node-", nodes+i)
			s.delete(fmt.Sprint("node-", i), at)
			s.create(name, fmt.Sprint("zone-", i%60), at)
			for p := range pods {
				s.serve(name, at+time.Duration(40+p)*second)
			}
		}
		s.reach(time.Duration(d+1) * day)
		began := time.Now()
		reads = s.update()
		pass = time.Since(began)
	}
	for b.Loop() {
		s.usage(between(0, days*day))
	}
	b.ReportMetric(float64(reads[document.Nodes]), "Node-reads/day")
	b.ReportMetric(float64(reads[document.Pods]), "Pod-reads/day")
	b.ReportMetric(pass.Seconds(), "s/pass")
}
