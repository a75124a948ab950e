#pragma once

namespace thaw::cli {

/// The whole command, for the program and for the Python package. Returns the exit status, and does not throw.
int main(int count, char** words);

}  // namespace thaw::cli
