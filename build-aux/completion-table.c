/* Prints the command table as the bash arrays that completion.bash reads. */
#include "cli/command.h"

#include <stdio.h>
#include <string.h>

static const char *const kinds[] = {
	[FLAG_SWITCH] = "none",   [FLAG_TEXT] = "text",     [FLAG_PATH] = "file",
	[FLAG_THREAD] = "thread", [FLAG_FUNCTION] = "text", [FLAG_COUNT] = "text",
	[FLAG_DURATION] = "text", [FLAG_CHOICE] = "choice", [FLAG_CHOICES] = "choices",
};

static void print_value(const struct flag *flag)
{
	const char *name = flag->value_name ?: "";

	printf("='%s", strcmp(name, "DIR") == 0   ? "directory"
		       : strcmp(name, "PID") == 0 ? "pid"
						  : kinds[flag->type]);
	for (const char *const *choice = flag->choices; choice && *choice; choice++)
		printf(" %s", *choice);
	puts("'");
}

static void print_command(const struct command *command)
{
	const struct flag *flags[COMMAND_FLAGS_MAX];
	size_t count = command_flags(command, false, flags);

	printf("\n_sonde_commands+=(%s)\n", command->name);
	printf("_sonde_operands[%s]=%s\n", command->name,
	       command->target == TAKES_TARGETS     ? "targets"
	       : command->target != TAKES_NO_TARGET ? "target"
						    : kinds[command->operand_types[0]]);
	printf("_sonde_options[%s]='", command->name);
	for (size_t i = 0; i < count; i++)
		printf("--%s ", flags[i]->name);
	puts("--help'");
	for (size_t i = 0; i < count; i++) {
		if (flags[i]->type == FLAG_SWITCH)
			continue;
		printf("_sonde_values['%s --%s']", command->name, flags[i]->name);
		print_value(flags[i]);
		if (flags[i]->letter) {
			printf("_sonde_values['%s -%c']", command->name, flags[i]->letter);
			print_value(flags[i]);
		}
	}
	if (command->takes_program)
		printf("_sonde_values['%s --']=program\n", command->name);
	for (const char *const *alias = command->aliases; alias && *alias; alias++)
		printf("_sonde_aliases['%s']=%s\n", *alias, command->name);
}

int main(void)
{
	puts("\ndeclare -ga _sonde_commands=()");
	puts("declare -gA _sonde_aliases=() _sonde_operands=() _sonde_options=() _sonde_values=()");
	for (const struct command *const *command = commands; *command; command++)
		if (!(*command)->shell_only)
			print_command(*command);
	return fflush(stdout) != 0;
}
