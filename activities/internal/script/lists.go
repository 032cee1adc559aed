package script

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// listCheck is a shell function that returns the exit code of the command before it.
const listCheck = "interlock_check"

// checkLists makes `set -e` notice a failure on the left of &&, which a shell overlooks.
//
// It puts listCheck after each such list. That fails wherever a plain command's failure would end
// the shell, so `if`, `||` and `set +e` keep their meaning. No other text changes.
func checkLists(command string) string {
	if !strings.Contains(command, "&&") {
		return command
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		complaint := fmt.Sprintf("a command has && and cannot be parsed, so it was not run: %v", err)
		return "printf '%s\\n' " + quoteForShell(complaint) + " >&2; exit 2"
	}

	var ends []uint
	operands := map[*syntax.Stmt]bool{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			operands[node.X], operands[node.Y] = true, true
		case *syntax.Stmt:
			if !operands[node] && needsCheck(node) {
				ends = append(ends, endOf(node))
			}
		}
	}
	slices.Sort(ends)
	for _, end := range slices.Backward(ends) {
		command = command[:end] + "; " + listCheck + command[end:]
	}
	return command
}

// needsCheck is false for a list that is written in place of an `if`, as in `[ -e x ] && rm x` or `ping db && break`.
func needsCheck(statement *syntax.Stmt) bool {
	list, isBinary := statement.Cmd.(*syntax.BinaryCmd)
	if !isBinary || list.Op != syntax.AndStmt || statement.Background {
		return false
	}
	return !isTest(list.X) && !calls(list.Y, "break", "continue", "return", "exit")
}

func isTest(statement *syntax.Stmt) bool {
	if statement.Negated {
		return true
	}
	switch command := statement.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd:
		return true
	case *syntax.BinaryCmd:
		return isTest(command.X) && isTest(command.Y)
	}
	return calls(statement, "[", "test")
}

func calls(statement *syntax.Stmt, names ...string) bool {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	return isCall && len(call.Args) > 0 && slices.Contains(names, call.Args[0].Lit())
}

// endOf returns the offset after a statement's last word, which is before its semicolon and any here-document.
func endOf(statement *syntax.Stmt) (end uint) {
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		end = endOf(command.Y)
	case *syntax.TimeClause:
		end = command.End().Offset()
		if command.Stmt != nil {
			end = endOf(command.Stmt)
		}
	default:
		end = command.End().Offset()
	}
	for _, redirect := range statement.Redirs {
		end = max(end, redirect.Word.End().Offset())
	}
	return end
}
