# Interrupts are counted and not taken off.
s/start + interrupts/start/
