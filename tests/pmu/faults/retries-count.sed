# The instructions of a second read stay in the count.
s/start += (uint64_t)overshoot/start += 0/
