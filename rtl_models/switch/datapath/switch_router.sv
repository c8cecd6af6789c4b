// Looks up one header a cycle for the whole switch, and holds the forwarding tables.
//   Cycle 0: takes a header from the next input in turn, and reads both tables
//   Cycle 1: works out the outputs
//   Cycle 2: offers the packet to them
// A packet that has no output goes to the output beside its input, which discards it.
module switch_router #(
    parameter  int Ports      = 9,  // port 0 included
    parameter  int Cells      = 8192,
    localparam int CellBits   = $clog2(Cells),
    localparam int PortBits   = $clog2(Ports),
    localparam int HeaderBits = CellBits + 89
) (
    input  logic                             clk_i,
    input  logic                             rst_ni,
    input  logic [                      7:0] port_count_i,
    // Registers, by their offset in the forwarding block. Data follows a read by one cycle.
    input  logic                             hold_i,          // takes no further header
    output logic                             empty_o,         // an access may come
    input  logic                             read_i,
    input  logic                             write_i,
    input  logic [                     31:0] offset_i,
    input  logic [                     31:0] wdata_i,
    input  logic [                      3:0] wstrb_i,
    output logic [                     31:0] rdata_o,
    output logic                             decoded_o,
    // The inputs
    input  logic [                Ports-1:0] header_valid_i,
    output logic [             PortBits-1:0] chosen_o,
    output logic                             taken_o,
    input  logic [           HeaderBits-1:0] header_i,        // of the chosen one
    // The routed packet
    output logic                             valid_o,
    output logic [             PortBits-1:0] input_o,
    output logic [                Ports-1:0] ports_o,
    output logic [                      3:0] reason_o,
    output logic [             CellBits-1:0] cell_o,
    output logic [  switch_pkg::TagBits-1:0] tag_o,
    output logic [switch_pkg::WordsBits-1:0] words_o,
    output logic [                     15:0] pkey_o,
    output logic [                      3:0] sl_o,
    output logic                             is_management_o
);
  localparam int LinearRows = verbena_regs_pkg::ForwardingLinearTableBytes / 64;
  localparam int MulticastRows = verbena_regs_pkg::ForwardingMulticastTableCount / 16;
  localparam int MaskBits = (Ports + 15) / 16 * 16;
  localparam logic [15:0] FirstMulticastLid = 16'hC000;
  localparam logic [15:0] PermissiveLid = 16'hFFFF;

  // Cycle 0

  logic [PortBits-1:0] input_q;
  logic [HeaderBits-1:0] header_q;
  logic [15:0] arriving_dlid;
  logic looking_up_q;

  assign taken_o = header_valid_i != '0 && !hold_i;
  assign arriving_dlid = header_i[33+:16];
  assign empty_o = !looking_up_q && !valid_o;

  always_comb begin
    chosen_o = '0;
    if (taken_o) chosen_o = PortBits'(switch_pkg::next_in_turn(64'(header_valid_i), 6'(input_q)));
  end

  // The registers

  logic [15:0] linear_top_q, multicast_top_q;
  logic at_limits, at_linear, at_multicast;

  assign at_limits = offset_i == verbena_regs_pkg::ForwardingLimitsOffset;
  assign at_linear = switch_pkg::is_within(
      offset_i, verbena_regs_pkg::ForwardingLinearTableOffset, LinearRows * 64
  );
  assign at_multicast = switch_pkg::is_within(
      offset_i, verbena_regs_pkg::ForwardingMulticastTableOffset, MulticastRows * 64
  );
  assign decoded_o = at_limits || at_linear || at_multicast;

  // The linear table has 64 LIDs in a row. Neither RAM has a reset, so each row has a bit that tells
  // whether it was written; the first write fills the rest of the row.

  logic [511:0] linear_q[LinearRows];
  logic [LinearRows-1:0] linear_written_q;
  logic [9:0] linear_row;
  logic [3:0] linear_word;
  logic [31:0] linear_word_q;

  assign linear_row  = taken_o ? arriving_dlid[15:6] : offset_i[15:6];
  assign linear_word = taken_o ? arriving_dlid[5:2] : offset_i[5:2];

  function automatic logic [511:0] with_word(input logic [511:0] row, input logic [3:0] word,
                                             input logic [31:0] data, input logic [3:0] strobes);
    logic [31:0] mask;
    mask = {{8{strobes[3]}}, {8{strobes[2]}}, {8{strobes[1]}}, {8{strobes[0]}}};
    with_word = row;
    with_word[word*32+:32] = row[word*32+:32] & ~mask | data & mask;
  endfunction

  always_ff @(posedge clk_i) begin
    if (taken_o || read_i) begin
      linear_word_q <= 32'(linear_row) < LinearRows && linear_written_q[linear_row] ?
          linear_q[linear_row][linear_word*32+:32] : '1;
    end
    if (write_i && at_linear) begin
      linear_q[linear_row] <= with_word(
          linear_written_q[linear_row] ? linear_q[linear_row] : {512{1'b1}}, linear_word, wdata_i, wstrb_i
      );
    end
  end

  // The multicast table

  logic [MaskBits-1:0] multicast_q[MulticastRows];
  logic [MulticastRows-1:0] multicast_written_q;
  logic [MaskBits-1:0] multicast_row_q, multicast_row_d;
  logic [11:0] multicast_row;
  logic [15:0] multicast_lanes, multicast_wdata, multicast_rdata;
  logic [255:0] members;
  logic reads_multicast, multicast_read_valid, unused_lookup_valid, unused_members;

  mft u_mft (
      .clk_i,
      .rst_ni,
      .port_count_i,
      .write_i       (write_i && at_multicast),
      .read_i        (read_i && at_multicast),
      .index_i       (offset_i[17:2]),
      .wdata_i       (wdata_i[15:0]),
      .read_valid_o  (multicast_read_valid),
      .rdata_o       (multicast_rdata),
      .lookup_i      (taken_o),
      .mlid_i        (arriving_dlid),
      .in_port_i     (8'(chosen_o)),
      .lookup_valid_o(unused_lookup_valid),
      .ports_o       (members),
      .mem_addr_o    (multicast_row),
      .mem_read_o    (reads_multicast),
      .mem_rdata_i   (256'(multicast_row_q)),
      .mem_write_o   (multicast_lanes),
      .mem_wdata_o   (multicast_wdata)
  );

  assign unused_members = ^members[255:Ports];

  always_comb begin
    multicast_row_d = multicast_written_q[multicast_row] ? multicast_q[multicast_row] : '0;
    for (int lane = 0; lane < MaskBits / 16; lane++) begin
      if (multicast_lanes[lane]) multicast_row_d[lane*16+:16] = multicast_wdata;
    end
  end

  always_ff @(posedge clk_i) begin
    if (reads_multicast) multicast_row_q <= multicast_row_d;
    if (multicast_lanes != '0) multicast_q[multicast_row] <= multicast_row_d;
  end

  assign rdata_o = multicast_read_valid ? 32'(multicast_rdata) :
      at_limits ? {multicast_top_q, linear_top_q} : linear_word_q;

  // Cycle 1

  logic [CellBits-1:0] first_cell;
  logic [switch_pkg::TagBits-1:0] tag;
  logic [switch_pkg::WordsBits-1:0] words;
  logic [15:0] dlid, pkey;
  logic [7:0] directed_port, unicast_port;
  logic [3:0] sl, reason;
  logic [Ports-1:0] ports;
  logic is_management, pkey_refused;

  assign {first_cell, tag, directed_port, dlid, pkey, words, sl, is_management, pkey_refused} = header_q;
  assign unicast_port = dlid <= linear_top_q ? linear_word_q[dlid[1:0]*8+:8] : '1;

  always_comb begin
    ports  = '0;
    reason = switch_pkg::NoRoute;
    if (pkey_refused) begin
      reason = switch_pkg::InboundPkey;
    end else if (directed_port != '0) begin
      ports = Ports'(1) << directed_port;
    end else if (dlid == PermissiveLid) begin
      ports = Ports'(1);
    end else if (dlid >= FirstMulticastLid) begin
      if (!is_management && (multicast_top_q == '0 || dlid <= multicast_top_q)) begin
        ports = members[Ports-1:0];
      end
    end else if (unicast_port == 8'(input_q) && input_q != '0 && !is_management) begin
      reason = switch_pkg::Looping;  // only subnet management may go back the way that it came
    end else if (unicast_port <= port_count_i) begin
      ports = Ports'(1) << unicast_port;
    end
  end

  always_ff @(posedge clk_i) begin
    if (taken_o) header_q <= header_i;
    if (looking_up_q) begin
      input_o <= input_q;
      ports_o <= ports != '0 ? ports : Ports'(1) << input_q;
      reason_o <= ports != '0 ? switch_pkg::Kept : reason;
      cell_o <= first_cell;
      {tag_o, words_o, pkey_o, sl_o, is_management_o} <= {tag, words, pkey, sl, is_management};
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      looking_up_q <= 1'b0;
      valid_o <= 1'b0;
      input_q <= '0;
      {multicast_top_q, linear_top_q} <= '0;
      linear_written_q <= '0;
      multicast_written_q <= '0;
    end else begin
      looking_up_q <= taken_o;
      valid_o <= looking_up_q;
      if (taken_o) input_q <= chosen_o;
      if (write_i && at_limits) {multicast_top_q, linear_top_q} <= wdata_i;
      if (write_i && at_linear) linear_written_q[linear_row] <= 1'b1;
      if (multicast_lanes != '0) multicast_written_q[multicast_row] <= 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    registers_wait_for_lookups : assert (!(read_i || write_i) || !taken_o && empty_o);
  end
endmodule
