package cli

import "github.com/spf13/cobra"

// addCommands lists the commands in the order of the help, grouped by task. The first group is all
// that a newcomer needs, so it stays at five.
func (a *app) addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		if len(commands) > 0 {
			root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		}
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
			a.prepare(cmd)
		}
	}
	group("Start here",
		a.doctorCommand(),
		a.runCommand(),
		a.lsCommand(),
		a.attachCommand(),
		a.requestsCommand(),
	)
	group("Answer a request",
		a.approveCommand(),
		a.denyCommand(),
		a.answerCommand(),
	)
	group("Go on with a conversation",
		a.sendCommand(),
		a.modelCommand(),
		a.budgetCommand(),
		a.forkCommand(),
		a.adoptCommand(),
		a.ejectCommand(),
		a.compactCommand(),
	)
	group("Watch and stop agents",
		a.statusCommand(),
		a.waitCommand(),
		a.eventsCommand(),
		a.exportCommand(),
		a.interruptCommand(),
		a.closeCommand(),
		a.rmCommand(),
	)
	group("Review and undo changes",
		a.diffCommand(),
		a.undoCommand(),
		a.redoCommand(),
		a.checkpointsCommand(),
		a.commitCommand(),
		a.applyCommand(),
	)
	group("Decide what agents may do",
		a.permissionsCommand(),
		a.explainCommand(),
		a.grantsCommand(),
		a.auditCommand(),
	)
	group("Work from a phone, an editor or another machine",
		a.serveCommand(),
		a.tokenCommand(),
		a.acpCommand(),
	)
	group("Set up",
		a.loginCommand(),
		a.usageCommand(),
		a.demoCommand(),
		a.importCommand(),
		a.hubCommand(),
		a.completionCommand(),
		a.versionCommand(),
	)
}
