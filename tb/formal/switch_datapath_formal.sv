// The parts of the data path that a flit passes, each with any neighbours that keep to its ports'
// rules. Together: no flit is lost, and none is sent without credit. The parts' own assertions are
// proved too.

// A cell keeps its flit, and its link to the packet's next, until that packet is freed.
module cell_buffer_formal #(
    parameter int Cells = 4,
    parameter int Packets = 2,
    localparam int CellBits = $clog2(Cells)
) (
    input logic clk_i,
    input logic write_i,
    input logic wdata_i,
    input logic ends_packet_i,
    input logic free_i,
    input logic freed_packet_i
);
  logic started_q = 1'b0;
  logic [Cells-1:0] held_q[Packets];
  logic [CellBits-1:0] first_q[Packets];
  logic [CellBits-1:0] last_q[Packets];
  logic [Packets-1:0] whole_q = '0;
  logic filling_q = 1'b0;  // the packet that takes the next write
  logic [Cells-1:0] held, unused_cells;
  logic [CellBits-1:0] write_cell, next_cell, next_q;
  logic write, free, rdata, data_q, has_next_q = 1'b0, was_held_q = 1'b0, expected_q;
  (* anyconst *) logic [CellBits-1:0] watched;

  assign held = started_q ? held_q[0] | held_q[1] : '0;
  assign unused_cells = ~held;
  // Credits leave one cell free.
  assign write = started_q && write_i && !whole_q[filling_q] && (unused_cells & (unused_cells - 1'b1)) != '0;
  assign free = started_q && free_i && whole_q[freed_packet_i];

  cell_buffer #(
      .Cells(Cells),
      .Width(1)
  ) u_dut (
      .clk_i,
      .rst_ni      (started_q),
      .write_i     (write),
      .wdata_i,
      .write_cell_o(write_cell),
      .read_i      (1'b1),
      .read_cell_i (watched),
      .next_cell_o (next_cell),
      .rdata_o     (rdata),
      .free_i      (free),
      .free_first_i(first_q[freed_packet_i]),
      .free_last_i (last_q[freed_packet_i])
  );

  always_ff @(posedge clk_i) begin
    started_q  <= 1'b1;
    was_held_q <= held[watched];
    expected_q <= data_q;
    if (!started_q) {held_q[0], held_q[1]} <= '0;
    if (write) begin
      if (held_q[filling_q] == '0) first_q[filling_q] <= write_cell;
      else if (last_q[filling_q] == watched) {has_next_q, next_q} <= {1'b1, write_cell};
      if (write_cell == watched) {has_next_q, data_q} <= {1'b0, wdata_i};
      last_q[filling_q] <= write_cell;
      held_q[filling_q] <= held_q[filling_q] | Cells'(1) << write_cell;
      if (ends_packet_i) begin
        whole_q[filling_q] <= 1'b1;
        filling_q <= !filling_q;
      end
    end
    if (free) begin
      held_q[freed_packet_i]  <= '0;
      whole_q[freed_packet_i] <= 1'b0;
    end
  end

  always_comb begin
    if (write) assert (!held[write_cell]);
    if (was_held_q) assert (rdata == expected_q);
    if (held[watched] && has_next_q) assert (next_cell == next_q);
  end
endmodule

// An output that is granted a packet gets each of its flits, and then no more.
module crossbar_input_formal (
    input logic       clk_i,
    input logic [1:0] usable_i,
    input logic [1:0] requests_i,
    input logic [1:0] like_winner_i,
    input logic [1:0] winner_cell_i,
    input logic [1:0] winner_flits_i,
    input logic       filling_i,
    input logic [1:0] filling_cell_i,
    input logic [7:0] filled_flits_i,
    input logic [1:0] room_i,
    input logic [1:0] next_cell_i
);
  logic started_q = 1'b0;
  logic [2:0] owed_q = '0;  // to output 0
  logic [1:0] grants, read_ports, read_cell, cell_q;
  logic read_last;

  crossbar_input #(
      .Ports  (2),
      .Cells  (4),
      .Streams(2)
  ) u_dut (
      .clk_i,
      .rst_ni           (started_q),
      .usable_i,
      .available_o      (),
      .requests_i       (started_q ? {requests_i[1], requests_i[0] && owed_q == '0} : '0),
      .winner_o         (),
      .like_winner_i,
      .winner_cell_i,
      .winner_flits_i   (8'(winner_flits_i) + 8'd1),
      .winner_discards_i(1'b0),
      .grants_o         (grants),
      .filling_i,
      .filling_cell_i,
      .filled_flits_i,
      .room_i,
      .read_o           (),
      .read_packet_o    (),
      .read_cell_o      (read_cell),
      .read_ports_o     (read_ports),
      .read_last_o      (read_last),
      .next_cell_i
  );

  always_ff @(posedge clk_i) begin
    started_q <= 1'b1;
    if (grants[0]) {owed_q, cell_q} <= {3'(winner_flits_i) + 3'd1, winner_cell_i};
    else if (read_ports[0]) {owed_q, cell_q} <= {owed_q - 1'b1, next_cell_i};
  end

  always_comb begin
    if (read_ports[0]) assert (owed_q != '0 && read_last == (owed_q == 3'd1) && read_cell == cell_q);
  end
endmodule

// Flits leave in the order in which they came, each once. They are numbered in their top bits.
module link_transmitter_formal (
    input logic       clk_i,
    input logic       link_up_i,
    input logic       reserve_i,
    input logic       reserve_last_i,
    input logic [1:0] update_due_i,
    input logic       tx_ready_i
);
  logic started_q = 1'b0;
  logic [2:0] reserved_q = '0, arriving_q, sent_q = '0;
  logic [63:0] tx_data;
  logic room, reserve, arriving_last_q, tx_valid, tx_flow, tx_last, idle;

  assign reserve = started_q && reserve_i && room;

  link_transmitter #(
      .Vls  (2),
      .Depth(4),
      .Width(64)
  ) u_dut (
      .clk_i,
      .rst_ni       (started_q),
      .link_up_i,
      .is_port0_i   (1'b0),
      .room_o       (room),
      .reserve_i    (reserve),
      .reserve_last_i,
      .flit_i       ({arriving_last_q, arriving_q, 60'd0}),
      .tag_i        ('0),
      .vl_i         ('0),
      .update_due_i,
      .update_vl_o  (),
      .update_fccl_i('0),
      .tx_valid_o   (tx_valid),
      .tx_ready_i,
      .tx_flow_o    (tx_flow),
      .tx_first_o   (),
      .tx_last_o    (tx_last),
      .tx_data_o    (tx_data),
      .tx_tag_o     (),
      .started_o    (),
      .words_o      (),
      .dlid_o       (),
      .idle_o       (idle)
  );

  always_ff @(posedge clk_i) begin
    started_q <= 1'b1;
    {arriving_last_q, arriving_q} <= {reserve_last_i, reserved_q};
    if (reserve) reserved_q <= reserved_q + 1'b1;
    if (tx_valid && tx_ready_i && !tx_flow) sent_q <= sent_q + 1'b1;
  end

  always_comb begin
    if (tx_valid && !tx_flow) assert (tx_data[63:60] == {tx_last, sent_q});
    if (idle) assert (sent_q == reserved_q);
  end
endmodule

// output_port's own assertion: credit_sender accepts each data packet that the output is granted.
// credit_control.ys proves that it accepts only what the last FCCL covers.
module output_port_formal (
    input logic        clk_i,
    input logic [ 5:0] strobes_i,
    input logic [11:0] offset_i,
    input logic [31:0] wdata_i,
    input logic [24:0] routed_i,
    input logic [12:0] limit_i,
    input logic [ 9:0] inputs_i,
    input logic [14:0] settings_i
);
  logic started_q = 1'b0;
  logic request;

  always_ff @(posedge clk_i) started_q <= 1'b1;

  output_port #(
      .Ports(2),
      .Vls  (2),
      .Cells(4)
  ) u_dut (
      .clk_i,
      .rst_ni             (started_q),
      .is_port0_i         (1'b0),
      .link_up_i          (settings_i[0]),
      .active_i           (settings_i[1]),
      .operational_i      (settings_i[3:2]),
      .mtu_i              (settings_i[6:4]),
      .hoq_life_i         (settings_i[11:7]),
      .stall_count_i      (settings_i[14:12]),
      .read_i             (1'b0),
      .write_i            (strobes_i[0]),
      .offset_i,
      .wdata_i,
      .rdata_o            (),
      .routed_i           (strobes_i[1]),
      .routed_input_i     (routed_i[0]),
      .routed_cell_i      (routed_i[2:1]),
      .routed_words_i     (routed_i[13:3]),
      .routed_sl_i        (routed_i[17:14]),
      .routed_management_i(routed_i[18]),
      .routed_reason_i    (routed_i[22:19]),
      .pkey_refused_i     (routed_i[23]),
      .limit_i            (strobes_i[2]),
      .limit_vl_i         (limit_i[12]),
      .limit_fccl_i       (limit_i[11:0]),
      .available_i        (inputs_i[1:0]),
      .filling_i          (inputs_i[3:2]),
      .filling_cells_i    (inputs_i[7:4]),
      .slower_i           (inputs_i[9:8]),
      .request_o          (request),
      .request_input_o    (),
      .request_cell_o     (),
      .request_words_o    (),
      .request_discard_o  (),
      .granted_i          (request && strobes_i[3]),
      .finished_i         (strobes_i[4]),
      .source_o           (),
      .vl_o               (),
      .reason_o           (),
      .blocked_o          (),
      .idle_o             ()
  );
endmodule

// It stands for any arbiter that grants at most one VL of those that are ready, which vl_arbiter.ys
// proves of the real one.
module vl_arbiter #(
    parameter int Vls = 2,
    parameter int Inputs = 2
) (
    input  logic           clk_i, rst_ni, read_i, write_i, map_i, input_i, charge_i,
    input  logic [   11:0] addr_i,
    input  logic [   31:0] wdata_i, ram_rdata_i,
    input  logic [    3:0] sl_i,
    input  logic [   14:0] words_i,
    input  logic [Vls-1:0] ready_i,
    output logic [Vls-1:0] grant_o,
    output logic [    3:0] vl_o,
    output logic [   31:0] rdata_o, ram_wdata_o,
    output logic           ram_read_o, ram_write_o,
    output logic [    1:0] ram_addr_o
);
  (* anyseq *) logic [1:0] choice;
  (* anyseq *) logic [3:0] any_vl;

  assign grant_o = ready_i & Vls'(1) << choice;
  assign vl_o = any_vl;
  assign {rdata_o, ram_wdata_o, ram_read_o, ram_write_o, ram_addr_o} = '0;
endmodule
