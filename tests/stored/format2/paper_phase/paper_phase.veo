// Copy this into your module, and add paper_phase.v to the project.
// Hz = $signed(m_axis_tdata[31:0]) * 100 / 2**32, once for every 32 inputs.

paper_phase paper_phase_0 (
  .aclk(aclk),                   // input  clock
  .aresetn(aresetn),             // input  synchronous reset, active low; one clock is enough
  .s_axis_tdata(s_axis_tdata),   // input  [15:0] bits 11:0, two's complement
  .s_axis_tvalid(s_axis_tvalid), // input  a sample is on offer
  .s_axis_tready(s_axis_tready), // output the core takes it
  .m_axis_tdata(m_axis_tdata),   // output [31:0] signed: frequency / sample rate * 2**32
  .m_axis_tuser(m_axis_tuser),   // output [7:0] flags: use a result only if this is 0
  .m_axis_tlast(m_axis_tlast),   // output always 1
  .m_axis_tvalid(m_axis_tvalid), // output a result is on offer
  .m_axis_tready(m_axis_tready)  // input  it is taken
);
