package main

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/converge"
)

type junitReport struct {
	XMLName xml.Name      `xml:"testsuites"`
	Suites  []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr,omitempty"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junitXML has a suite for each file, and one more for an error that ended the run.
func junitXML(run *converge.TestRun) []byte {
	var report junitReport
	var suite *junitSuite
	for _, test := range run.Tests {
		if suite == nil || suite.Name != test.File {
			suite = &junitSuite{Name: test.File}
			report.Suites = append(report.Suites, suite)
		}
		entry := junitCase{Name: test.Name, Class: test.File, Seconds: fmt.Sprintf("%.3f", float64(test.DurationMS)/1000)}
		if !test.Passed {
			var texts []string
			for _, d := range test.Failures {
				texts = append(texts, diagnosticText(d, ""))
			}
			entry.Failure = &junitProblem{test.Failures[0].Summary, strings.Join(texts, "\n")}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, entry)
	}
	if run.Error != "" {
		entry := junitCase{Name: "the tests can run", Class: "tests", Error: &junitProblem{Message: run.Error}}
		report.Suites = append(report.Suites, &junitSuite{Name: "tests", Tests: 1, Errors: 1, Cases: []junitCase{entry}})
	}
	text, _ := xml.MarshalIndent(report, "", "  ") // texts and numbers always encode
	return []byte(xml.Header + string(text) + "\n")
}
