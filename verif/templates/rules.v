{% set is_loop, length = interface.input.loop_clocks, interface.hop %}
{% set channels, channel_bits = interface.input.channels, interface.input.channel_bits %}
{% set result = "{m_axis_tid, m_axis_tuser, m_axis_tdata}" if channel_bits else "{m_axis_tuser, m_axis_tdata}" %}
// The rules that a core's ports must keep. Each output is high once its rule has been broken.
//
// While `scripted`, samples come on every clock and only the first result is taken. That brings
// the core to the moments from which bounded proofs start. Otherwise every input is free.
{% if channel_bits %}
// That includes the channel of each transfer. Each channel's frames are counted apart.
{% endif %}
module hertzforge__rules (
  input aclk, scripted, any_resetn, any_valid, any_last, any_ready,
  input [{{ interface.input.width - 1 }}:0] any_data,
{% if channel_bits %}
  input [{{ channel_bits - 1 }}:0] any_channel,
{% endif %}
{% if interface.is_corrected %}
  input any_iq_ready,
  output corrected_port, corrected_count,
{% endif %}
  output input_port, output_port, one_result
);
{% for port in ports if port.name != "aclk" %}
  wire {{ port.range }}{{ port.name }};
{% endfor %}
  {{ stated.name }} core (
{% for port in ports %}
    .{{ port.name }}({{ port.name }}){{ "," if not loop.last }}
{% endfor %}
  );

  reg [{{ 32 * channels - 1 }}:0] positions = 0;
  reg [{{ 8 * channels - 1 }}:0] owed = 0;
  reg [{{ channels - 1 }}:0] droppings = 0;
{% if channel_bits %}
  reg [{{ channel_bits - 1 }}:0] turn = 0;
  assign s_axis_tid = scripted ? turn : any_channel;
  wire [7:0] sender = s_axis_tid, receiver = m_axis_tid;
{% else %}
  wire [7:0] sender = 0, receiver = 0;
{% endif %}
  wire [31:0] position = positions >> 32 * sender;
  wire [7:0] owed_here = owed >> 8 * receiver;
  wire dropping = droppings >> sender;
  integer n;
  reg [31:0] waited = 0;
  reg [47:0] noise = 1;
  reg first_is_taken = 0, was_stalled = 0, padding = 0;
  wire fills = position == {{ (stated.cycles_per_result if is_loop else length) - 1 }};

  assign aresetn = scripted ? 1'b1 : any_resetn;
  assign m_axis_tready = scripted ? !first_is_taken : any_ready;
{% if is_loop %}
  assign sense = scripted ? noise[0] : any_data;
  wire takes = 1, last = 0;
{% else %}
  assign s_axis_tvalid = scripted ? 1'b1 : any_valid;
  assign s_axis_tdata = scripted ? noise : any_data;
  wire takes = s_axis_tvalid && s_axis_tready;
{% if interface.input.packets %}
  assign s_axis_tlast = scripted ? fills : any_last;
  wire last = s_axis_tlast;
{% else %}
  wire last = 0;
{% endif %}
{% endif %}
  wire ends_frame = takes && !dropping && (fills || last);
  wire gives = m_axis_tvalid && m_axis_tready;

  reg was_reset = 0, was_held = 0;
  reg [{{ interface.result_width + FLAG_BITS + channel_bits - 1 }}:0] held = 0;
  reg input_broken = 0, output_broken = 0, count_broken = 0;
  always @(posedge aclk) begin
    noise <= scripted ? {noise, noise[47] ^ noise[46] ^ noise[20] ^ noise[19]} : 0;
    first_is_taken <= first_is_taken || gives;
    was_reset <= !aresetn;
    was_held <= m_axis_tvalid && !m_axis_tready;
    held <= {{ result }};
    was_stalled <= aresetn && (was_stalled || was_held);
    for (n = 0; n < {{ channels }}; n = n + 1) begin
      if (takes && !dropping && sender == n) positions[32 * n +: 32] <= ends_frame ? 0 : position + 1;
{% if interface.input.packets %}
      if (takes && sender == n) droppings[n] <= (dropping || fills) && !last;
{% endif %}
      owed[8 * n +: 8] <= owed[8 * n +: 8] + (ends_frame && sender == n) - (gives && receiver == n);
    end
{% if channel_bits %}
    if (takes) turn <= turn == {{ channels - 1 }} ? 0 : turn + 1;
{% endif %}
{% if interface.input.packets %}
    padding <= padding && owed || ends_frame && !fills;
{% endif %}
    waited <= owed && !m_axis_tvalid ? waited + 1 : 0;
    if (!aresetn) {positions, owed, waited, droppings, padding} <= 0;
    input_broken <= input_port;
    output_broken <= output_port;
    count_broken <= one_result;
  end

{% if is_loop %}
  // `feedback` changes only once in a period.
  reg [31:0] steady = {{ stated.cycles_per_sample }};
  reg earlier = 0;
  always @(posedge aclk) begin
    earlier <= feedback;
    steady <= was_reset ? {{ stated.cycles_per_sample }} : feedback != earlier ? 1 : steady + (steady < {{ stated.cycles_per_sample }});
  end
  assign input_port = input_broken || !was_reset && feedback != earlier && steady < {{ stated.cycles_per_sample }};
{% else %}
  assign input_port = input_broken || !aresetn && s_axis_tready;
{% endif %}

  assign output_port = output_broken
    || m_axis_tvalid && (!aresetn || was_reset || !m_axis_tlast || |(m_axis_tuser & ~{{ FLAG_BITS }}'d{{ ALL_FLAGS }}))
    || was_held && aresetn && (!m_axis_tvalid || held != {{ result }});

{% if interface.is_corrected %}
{% set sample = "{m_iq_axis_tlast, m_iq_axis_tuser, m_iq_axis_tdata}" %}
  // Corrected samples keep the same rules. Each result that has left owes one frame of them.
  assign m_iq_axis_tready = scripted ? 1'b1 : any_iq_ready;
  wire iq_gives = m_iq_axis_tvalid && m_iq_axis_tready;
  reg iq_was_held = 0, iq_was_stalled = 0, iq_broken = 0, iq_count_broken = 0;
  reg [{{ interface.input.width + FLAG_BITS }}:0] iq_held = 0;
  reg [31:0] iq_position = 0;
  reg [7:0] iq_owed = 0;
  always @(posedge aclk) begin
    iq_was_held <= m_iq_axis_tvalid && !m_iq_axis_tready;
    iq_held <= {{ sample }};
    iq_was_stalled <= aresetn && (iq_was_stalled || iq_was_held);
    if (iq_gives) iq_position <= m_iq_axis_tlast ? 0 : iq_position + 1;
    iq_owed <= iq_owed + gives - (iq_gives && m_iq_axis_tlast);
    if (!aresetn) {iq_position, iq_owed} <= 0;
    iq_broken <= corrected_port;
    iq_count_broken <= corrected_count;
  end
  assign corrected_port = iq_broken || m_iq_axis_tvalid && (!aresetn || was_reset)
    || iq_was_held && aresetn && (!m_iq_axis_tvalid || iq_held != {{ sample }});
  assign corrected_count = iq_count_broken
    || m_iq_axis_tvalid && (!iq_owed || m_iq_axis_tlast != (iq_position == {{ length - 1 }}));

{% endif %}
  // No result comes without its frame. A frame's result comes in time, whether or not it is
  // wanted yet{{ ", unless a stall has lost it" if is_loop }}. A short packet is first padded to a frame.
  assign one_result = count_broken
    || m_axis_tvalid && !owed_here
    || waited > {{ stated.latency_cycles }} + (padding ? {{ stated.cycles_per_result }} : 0){{ " && !was_stalled" if is_loop }}{{ " && !iq_was_stalled" if interface.is_corrected }};
endmodule
