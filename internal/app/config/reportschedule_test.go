package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReportsZoneIsNamedForTemporal(t *testing.T) {
	for file, want := range map[string]string{
		"timezone: Asia/Seoul":                                             "",
		"{timezone: asia/seoul, report-schedule: '@weekly'}":               "Asia/Seoul",
		"{timezone: '+09:00', report-schedule: 0 9 * * MON}":               "Etc/GMT-9",
		"{timezone: '-05:00', report-schedule: 0 9 * * MON}":               "Etc/GMT+5",
		"{timezone: UTC, report-schedule: CRON_TZ=Europe/Paris 0 9 * * 1}": "Europe/Paris",
	} {
		s, err := load(t, file)
		require.NoError(t, err, file)
		zone, err := s.ReportZone()
		require.NoError(t, err, file)
		assert.Equal(t, want, zone, file)
	}

	s, err := load(t, "{timezone: '+05:30', report-schedule: '@daily'}")
	require.NoError(t, err)
	_, err = s.ReportZone()
	assert.ErrorContains(t, err, "a zone that Temporal knows by name")
}

func TestAWrongReportScheduleIsRefusedAndNotQuoted(t *testing.T) {
	_, err := load(t, "report-schedule: xoxb-secret")
	require.ErrorContains(t, err, "report-schedule: use five cron fields")
	assert.NotContains(t, err.Error(), "xoxb")
}
