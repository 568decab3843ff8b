// Peers runs one workload through hpt-agent, CFEngine, Puppet and Ansible, and
// writes what it measured as a page and a chart. It sees each tool only from
// outside. The same program runs in every throwaway host, to make the visit there.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	var (
		tools  = flag.String("tools", "hpt-agent,cfengine,puppet,ansible", "the tools to measure")
		rows   = flag.String("rows", "realistic,realistic-daemon,once,daemon-toml,daemon-hcl,large,first", "the rows to measure")
		size   = flag.Int("size", 1000, "the number of resources, a multiple of 100; the row large has ten times as many")
		agent  = flag.String("agent", "bin/hpt-agent", "the static binary to measure")
		out    = flag.String("out", "bin/peers", "the folder for "+resultsFile+", "+pageFile+" and "+chartFile)
		add    = flag.Bool("add", false, "keep the saved results of the tools and rows that are not measured again")
		redraw = flag.Bool("redraw", false, "measure nothing, and only draw the saved results")
		inside = flag.String("inside", "", "make this visit; the program passes it to itself in a host")
	)
	flag.Parse()
	var err error
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case *inside != "":
		err = makeVisit(*inside)
	case *redraw:
		err = draw(*out)
	default:
		var visits []visit
		if visits, err = plan(strings.Split(*tools, ","), strings.Split(*rows, ","), *size); err == nil {
			err = compare(visits, *agent, *out, *add)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

// compare saves the results after each visit, and goes on if one fails: the
// others have taken minutes.
func compare(visits []visit, agent, out string, add bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var found results
	if add {
		saved, err := load(out)
		if err != nil {
			return err
		}
		found = slices.DeleteFunc(saved, func(f finding) bool {
			return slices.ContainsFunc(visits, func(v visit) bool { return v.replaces(f.visit) })
		})
	}
	hosts, err := newHosts(ctx, agent)
	if err != nil {
		return err
	}
	began := time.Now()
	for i, v := range visits {
		fmt.Fprintf(os.Stderr, "%4.0f s  host %d of %d: %s at %d, %s\n", time.Since(began).Seconds(), i+1, len(visits), v.Tool, v.Size, v.Rows)
		f := hosts.send(ctx, v)
		if ctx.Err() != nil {
			return errors.New("interrupted; -redraw draws what was saved")
		}
		f.Began = began.UTC().Truncate(time.Second)
		for _, fault := range f.faults() {
			fmt.Fprintln(os.Stderr, fault)
		}
		found = append(found, f)
		if err := found.save(out); err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "%4.0f s  done\n", time.Since(began).Seconds())
	return draw(out)
}

// draw fails if a tool did.
func draw(out string) error {
	found, err := load(out)
	if err != nil {
		return err
	}
	if err := errors.Join(writeFile(out+"/"+pageFile, found.page()), writeFile(out+"/"+chartFile, found.chart())); err != nil {
		return err
	}
	fmt.Print(found.table(), "\n", found.checkTable())
	if faults := found.faults(); len(faults) > 0 {
		return errors.New(strings.Join(faults, "\n"))
	}
	return nil
}
