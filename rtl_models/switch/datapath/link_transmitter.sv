// The few flits between the crossbar and a link. It writes each packet's VL into its LRH, and sends
// flow control between packets.
module link_transmitter #(
    parameter  int Vls    = 8,
    parameter  int Depth  = 8,    // a power of two that covers the allocator's round trip
    parameter  int Width  = 512,
    localparam int VlBits = $clog2(Vls)
) (
    input  logic                             clk_i,
    input  logic                             rst_ni,
    input  logic                             link_up_i,
    input  logic                             is_port0_i,     // it changes no VL, and has no flow control
    // The crossbar reads a flit only if there is room, and brings it in the next cycle.
    output logic                             room_o,
    input  logic                             reserve_i,
    input  logic                             reserve_last_i,
    input  logic [                Width-1:0] flit_i,
    input  logic [  switch_pkg::TagBits-1:0] tag_i,
    input  logic [                      3:0] vl_i,
    // Flow control
    input  logic [                  Vls-1:0] update_due_i,
    output logic [               VlBits-1:0] update_vl_o,
    input  logic [switch_pkg::CountBits-1:0] update_fccl_i,
    // To the MAC
    output logic                             tx_valid_o,
    input  logic                             tx_ready_i,
    output logic                             tx_flow_o,
    output logic                             tx_first_o,
    output logic                             tx_last_o,
    output logic [                Width-1:0] tx_data_o,
    output logic [  switch_pkg::TagBits-1:0] tx_tag_o,
    // A packet's first flit leaves.
    output logic                             started_o,
    output logic [switch_pkg::WordsBits-1:0] words_o,
    output logic [                     15:0] dlid_o,
    output logic                             idle_o
);
  localparam int CountBits = switch_pkg::CountBits;
  localparam int PlaceBits = $clog2(Depth);

  logic [Width-1:0] flits_q[Depth];
  logic [switch_pkg::TagBits-1:0] tags_q[Depth];
  logic [3:0] vls_q[Depth];
  logic [Depth-1:0] lasts_q;
  logic [PlaceBits:0] in_q, out_q, held;
  logic [PlaceBits-1:0] oldest;
  logic arriving_q, arriving_last_q, within_packet_q, pops;

  assign held   = in_q - out_q;
  assign oldest = out_q[PlaceBits-1:0];
  assign room_o = 32'(held) + 32'(arriving_q) < Depth;

  always_ff @(posedge clk_i) begin
    arriving_last_q <= reserve_last_i;
    if (arriving_q) begin
      flits_q[in_q[PlaceBits-1:0]] <= flit_i;
      tags_q[in_q[PlaceBits-1:0]]  <= tag_i;
      vls_q[in_q[PlaceBits-1:0]]   <= vl_i;
      lasts_q[in_q[PlaceBits-1:0]] <= arriving_last_q;
    end
  end

  // FCTBS must count exactly the packets before it on the wire. The output has already paid for
  // those that wait here, so the blocks are counted again as they leave.
  logic [Vls*CountBits-1:0] fctbs_q;
  logic [CountBits-1:0] fctbs;
  logic [Vls-1:0] updates_due_q;
  logic [31:0] first_word, update_word;
  logic [3:0] vl;

  always_comb begin
    update_vl_o = '0;
    if (tx_flow_o) update_vl_o = VlBits'(switch_pkg::next_in_turn(64'(updates_due_q), '1));
  end

  assign fctbs = fctbs_q[update_vl_o*CountBits+:CountBits];
  assign update_word = {
    update_fccl_i[7:0], 4'(update_vl_o), update_fccl_i[11:8], fctbs[7:0], 4'd0, fctbs[11:8]
  };

  // A packet starts when two of its flits are here, so that the link never runs dry within it.
  assign tx_flow_o = !within_packet_q && updates_due_q != '0;
  assign tx_first_o = !within_packet_q && !tx_flow_o;
  assign tx_last_o = !tx_flow_o && lasts_q[oldest];
  assign tx_valid_o = tx_flow_o || held != '0 && (within_packet_q || lasts_q[oldest] || held > 1);
  assign tx_tag_o = tags_q[oldest];

  assign vl = vls_q[oldest];
  assign first_word = flits_q[oldest][31:0];
  assign tx_data_o[Width-1:32] = flits_q[oldest][Width-1:32];
  assign tx_data_o[31:0] = tx_flow_o ? update_word :
      tx_first_o && !is_port0_i ? {first_word[31:8], vl, first_word[3:0]} : first_word;

  assign pops = tx_valid_o && tx_ready_i && !tx_flow_o;
  assign started_o = pops && !within_packet_q;
  assign dlid_o = {first_word[16+:8], first_word[24+:8]};
  assign words_o = {flits_q[oldest][32+:3], flits_q[oldest][40+:8]};
  assign idle_o = held == '0 && !arriving_q && updates_due_q == '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      in_q <= '0;
      out_q <= '0;
      arriving_q <= 1'b0;
      within_packet_q <= 1'b0;
      updates_due_q <= '0;
      fctbs_q <= '0;
    end else begin
      arriving_q <= reserve_i;
      if (arriving_q) in_q <= in_q + 1'b1;
      if (pops) begin
        out_q <= out_q + 1'b1;
        within_packet_q <= !lasts_q[oldest];
      end
      if (!link_up_i || is_port0_i) begin
        updates_due_q <= '0;
        fctbs_q <= '0;
      end else begin
        updates_due_q <= updates_due_q & ~(Vls'(tx_flow_o && tx_ready_i) << update_vl_o) | update_due_i;
        if (started_o && vl != switch_pkg::ManagementVl) begin
          fctbs_q[vl*CountBits+:CountBits] <=
              fctbs_q[vl*CountBits+:CountBits] + switch_pkg::blocks_of(words_o);
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    no_flit_is_overwritten : assert (!arriving_q || 32'(held) < Depth);
  end
endmodule
