#include "command.h"

int main(int count, char** words) { return thaw::cli::main(count, words); }
