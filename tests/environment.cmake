# CTest reads this before it runs any test, so all of them inherit what is set here.

# A rewrite that does not settle aborts. For a user it only stops early.
set(ENV{THAW_STRICT_REWRITES} 1)
