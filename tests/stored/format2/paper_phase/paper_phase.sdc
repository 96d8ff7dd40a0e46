# For paper_phase as the top level. Inside a design that already constrains the clock
# on aclk, leave this file out: the core has one clock and no multicycle path.
# It keeps up with its input at 52.6 kHz or more.
create_clock -name aclk -period 83.333 [get_ports aclk]
