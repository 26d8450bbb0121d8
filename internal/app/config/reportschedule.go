package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nodefall/nodefall/internal/text/crontab"
	"github.com/nodefall/nodefall/internal/text/timetext"
)

// ReportZone names the zone in which report-schedule is read, for Temporal. It is empty if there is no schedule.
func (s *Settings) ReportZone() (string, error) {
	if !s.hasReportSchedule() {
		return "", nil
	}
	schedule, err := crontab.Parse(s.ReportSchedule, s.Zone())
	if err != nil {
		return "", fmt.Errorf("report-schedule: %w", err)
	}
	name, ok := timetext.IANAName(schedule.Zone())
	if !ok {
		return "", errors.New("report-schedule needs a zone that Temporal knows by name: set timezone, or its CRON_TZ, to one such as Asia/Kolkata")
	}
	return name, nil
}

func (s *Settings) hasReportSchedule() bool { return strings.TrimSpace(s.ReportSchedule) != "" }

// reportSchedule leaves the zone's name to the worker, since other commands may run in another local zone.
func (p *problems) reportSchedule(s *Settings) {
	if s.hasReportSchedule() {
		_, err := crontab.Parse(s.ReportSchedule, s.Zone())
		p.require(err == nil, "report-schedule: %v", err)
	}
}
