package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"weir/store/rules"
	"weir/webui"
)

func passwordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "password",
		Short: "Make a new password for the page and the API",
		Long: "Makes a new password for the user admin, prints it once and stores only its hash.\n" +
			"A running gateway follows at once, and everyone has to log in again.",
		Example: "  weir password --config /etc/weir/weir.yaml\n  weir password --stdin < password.txt",
		Args:    cobra.NoArgs,
	}
	load := configFlag(cmd)
	chosen := cmd.Flags().Bool("stdin", false, "read a password of your own from standard input")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		store, err := c.OpenRules(nil)
		if err != nil {
			return err
		}
		if os.Getenv(webui.PasswordVariable) != "" {
			cmd.PrintErrf("%s is set: a gateway that is started with it uses that in place of the stored password.\n", webui.PasswordVariable)
		}
		if *chosen {
			return setChosenPassword(store, cmd.InOrStdin())
		}
		password, err := webui.ResetPassword(store)
		if err != nil {
			return err
		}
		cmd.PrintErrf("The new password of admin for the gateway in %s, shown only now:\n", c.Data)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), password)
		return err
	}
	return cmd
}

func setChosenPassword(store *rules.Store, in io.Reader) error {
	line, err := bufio.NewReader(in).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	err = webui.SetPassword(store, strings.TrimRight(line, "\r\n"))
	if errors.Is(err, webui.ErrUnfitPassword) {
		return usageError{err}
	}
	return err
}
