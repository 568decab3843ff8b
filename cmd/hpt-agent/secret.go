package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hpt-agent/hpt-agent/hieradata"
	"github.com/hpt-agent/hpt-agent/internal/hostfs"
	"github.com/hpt-agent/hpt-agent/internal/input"
)

func (c *cli) secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Make and read encrypted values for Hiera data",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(c.keygenCommand(), c.encryptCommand(), c.decryptCommand(), c.rekeyCommand())
	return cmd
}

func (c *cli) keygenCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make an age key",
		Long:  "Make an age key. With --output, the key goes to a new file and its recipient is printed; without, the key is printed.",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			key, recipient, err := hieradata.GenerateKey()
			if err != nil {
				return err
			}
			if output == "" {
				c.printf("%s", key)
				return nil
			}
			if _, err := os.Lstat(output); err == nil {
				return fmt.Errorf("%s exists, and a key is never overwritten; name a new file", output)
			}
			if err := replaceFile(output, []byte(key)); err != nil {
				return err
			}
			c.printText(recipient)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the key to this new `FILE`, with mode 600")
	return cmd
}

func (c *cli) encryptCommand() *cobra.Command {
	var flags secretFlags
	cmd := &cobra.Command{
		Use:   "encrypt",
		Short: "Encrypt standard input as ENC[AGE,...]",
		Long:  "Encrypt standard input, byte for byte, as ENC[AGE,...]. A last newline is part of the secret, so prefer printf to echo.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			recipients, err := flags.readRecipients()
			if err != nil {
				return err
			}
			plain, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return err
			}
			value, err := hieradata.Encrypt(plain, recipients)
			if err == nil {
				c.printText(value)
			}
			return err
		},
	}
	flags.addRecipients(cmd)
	return cmd
}

func (c *cli) decryptCommand() *cobra.Command {
	var flags secretFlags
	cmd := &cobra.Command{
		Use:   "decrypt [VALUE]",
		Short: "Print the bytes of an ENC[...] value",
		Long:  "Print the bytes of an ENC[...] value, given as an argument or on standard input.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keys, err := c.keys(flags)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				text, err := input.Read("standard input", cmd.InOrStdin())
				if err != nil {
					return err
				}
				args = []string{string(text)}
			}
			plain, err := hieradata.Decrypt(args[0], keys)
			switch {
			case err != nil:
			case c.json:
				c.printJSON(string(plain))
			case isTerminal(os.Stdout):
				c.printf("%s", plain)
			default:
				_, err = c.out.Write(plain) // a file or a program gets the exact bytes
			}
			return err
		},
	}
	flags.addIdentity(cmd)
	return cmd
}

func (c *cli) rekeyCommand() *cobra.Command {
	var flags secretFlags
	cmd := &cobra.Command{
		Use:   "rekey FILE...",
		Short: "Encrypt the age values in files to new recipients",
		Long:  "Encrypt every ENC[AGE,...] in the files to new recipients, in place. If one value cannot be read, no file changes.",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(_ *cobra.Command, files []string) error { return c.rekey(files, flags) },
	}
	flags.addRecipients(cmd)
	flags.addIdentity(cmd)
	return cmd
}

func (c *cli) rekey(files []string, flags secretFlags) error {
	recipients, err := flags.readRecipients()
	if err != nil {
		return err
	}
	keys, err := c.keys(flags)
	if err != nil {
		return err
	}
	texts, counts := map[string][]byte{}, map[string]int{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if texts[file], counts[file], err = hieradata.Rekey(file, text, keys, recipients); err != nil {
			return err
		}
	}
	for _, file := range files {
		if counts[file] > 0 {
			if err := replaceFile(file, texts[file]); err != nil {
				return err
			}
		}
		if !c.json {
			c.printf("%s: %s\n", file, count(counts[file], "value"))
		}
	}
	if c.json {
		c.printJSON(counts)
	}
	return nil
}

func (c *cli) printText(text string) {
	if c.json {
		c.printJSON(text)
	} else {
		c.printf("%s\n", text)
	}
}

// replaceFile writes whole or not at all. A new file is its owner's alone.
func replaceFile(name string, data []byte) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	var host hostfs.FS
	defer host.InvalidateCache()
	return host.Write(path, bytes.NewReader(data), hostfs.WriteOptions{NewPerms: 0o600})
}
