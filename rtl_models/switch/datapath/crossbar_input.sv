// One input's side of the crossbar and of its allocator.
//
// Each output asks one input for a packet, and each input grants one packet a cycle, round robin.
// A granted packet is a stream until its last flit. Outputs of one link rate that ask for the same
// packet in the same cycle share a stream, so that multicast takes one read for all its copies.
//
// The buffer gives one flit a cycle, and the streams take turns. A link cannot pause within a
// packet, so an input has only as many streams at once as it can keep fed.
module crossbar_input #(
    parameter  int Ports      = 9,
    parameter  int Cells      = 8192,
    parameter  int Streams    = 4,
    localparam int CellBits   = $clog2(Cells),
    localparam int PortBits   = $clog2(Ports),
    localparam int StreamBits = $clog2(Streams)
) (
    input  logic                clk_i,
    input  logic                rst_ni,
    input  logic [ Streams-1:0] usable_i,        // the streams that the link rates allow
    output logic                available_o,
    // Allocation
    input  logic [   Ports-1:0] requests_i,
    output logic [PortBits-1:0] winner_o,
    input  logic [   Ports-1:0] like_winner_i,   // the requests that can share its stream
    input  logic [CellBits-1:0] winner_cell_i,
    input  logic [         7:0] winner_flits_i,
    input  logic                winner_discards_i,
    output logic [   Ports-1:0] grants_o,
    // Reading
    input  logic                filling_i,
    input  logic [CellBits-1:0] filling_cell_i,
    input  logic [         7:0] filled_flits_i,
    input  logic [   Ports-1:0] room_i,          // the outputs that can take a flit
    output logic                read_o,
    output logic [CellBits-1:0] read_packet_o,
    output logic [CellBits-1:0] read_cell_o,
    output logic [   Ports-1:0] read_ports_o,
    output logic                read_last_o,
    input  logic [CellBits-1:0] next_cell_i
);
  logic [Streams-1:0] open_q, discards_q, ready;
  logic [Ports-1:0] ports_q[Streams];
  logic [CellBits-1:0] packet_q[Streams];
  logic [CellBits-1:0] cell_q[Streams];
  logic [7:0] flits_q[Streams];
  logic [7:0] flits_read_q[Streams];
  logic [PortBits-1:0] last_winner_q;
  logic [StreamBits-1:0] last_read_q, reading, opening;
  logic grants;

  assign available_o = (usable_i & ~open_q) != '0;
  assign grants = available_o && requests_i != '0;
  assign grants_o = grants ? requests_i & like_winner_i : '0;

  always_comb begin
    winner_o = '0;
    opening  = '0;
    if (grants) begin
      winner_o = PortBits'(switch_pkg::next_in_turn(64'(requests_i), 6'(last_winner_q)));
      for (int s = Streams - 1; s >= 0; s--) if (!open_q[s]) opening = StreamBits'(s);
    end
  end

  // A packet that is discarded has arrived whole, and needs one read and no room.
  always_comb begin
    ready   = '0;
    reading = '0;
    if (open_q != '0) begin
      for (int s = 0; s < Streams; s++) begin
        ready[s] = open_q[s] && (discards_q[s] || (ports_q[s] & ~room_i) == '0 &&
            !(filling_i && filling_cell_i == packet_q[s] && flits_read_q[s] == filled_flits_i));
      end
      if (ready != '0) reading = StreamBits'(switch_pkg::next_in_turn(64'(ready), 6'(last_read_q)));
    end
  end

  assign read_o = ready != '0;
  assign read_packet_o = packet_q[reading];
  assign read_cell_o = cell_q[reading];
  assign read_ports_o = read_o ? ports_q[reading] : '0;
  assign read_last_o = discards_q[reading] || flits_read_q[reading] + 1'b1 == flits_q[reading];

  always_ff @(posedge clk_i) begin
    if (read_o) begin
      cell_q[reading] <= next_cell_i;
      flits_read_q[reading] <= flits_read_q[reading] + 1'b1;
    end
    if (grants) begin
      ports_q[opening] <= grants_o;
      packet_q[opening] <= winner_cell_i;
      cell_q[opening] <= winner_cell_i;
      flits_q[opening] <= winner_flits_i;
      flits_read_q[opening] <= '0;
      discards_q[opening] <= winner_discards_i;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      open_q <= '0;
      last_winner_q <= '0;
      last_read_q <= '0;
    end else begin
      if (read_o) begin
        last_read_q <= reading;
        if (read_last_o) open_q[reading] <= 1'b0;
      end
      if (grants) begin
        last_winner_q   <= winner_o;
        open_q[opening] <= 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    no_stream_is_overwritten : assert (!grants || !open_q[opening]);
    flits_are_read_only_into_room : assert (discards_q[reading] || (read_ports_o & ~room_i) == '0);
  end
endmodule
