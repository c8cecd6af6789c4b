// The data path of an InfiniBand switch: input-buffered and cut-through, with a crossbar.
// docs/datapath.md explains it, and is the contract for these ports. A port that has a field for
// each switch port has port 0's lowest.
module switch_datapath #(
    parameter  int Ports = 8,     // external ones: 2 to 60
    parameter  int Vls   = 8,     // data VLs: 2 to 15
    parameter  int Cells = 8192,  // flits in each input's buffer: a power of two
    localparam int N     = Ports + 1
) (
    input  logic             clk_i,
    input  logic             rst_ni,
    // Straps
    input  logic [      7:0] port_count_i,
    input  logic [     20:0] per_vl_i,
    input  logic [     20:0] shared_i,
    // Registers, over APB4
    input  logic             psel_i,
    input  logic             penable_i,
    input  logic             pwrite_i,
    input  logic [     31:0] paddr_i,
    input  logic [     31:0] pwdata_i,
    input  logic [      3:0] pstrb_i,
    output logic [     31:0] prdata_o,
    output logic             pready_o,
    output logic             pslverr_o,
    // The links
    input  logic [    N-1:0] link_up_i,
    input  logic [ N*32-1:0] flit_time_i,
    input  logic [    N-1:0] repeat_flow_i,
    input  logic [    N-1:0] rx_valid_i,
    input  logic [    N-1:0] rx_flow_i,
    input  logic [    N-1:0] rx_first_i,
    input  logic [    N-1:0] rx_last_i,
    input  logic [N*512-1:0] rx_data_i,
    input  logic [ N*32-1:0] rx_tag_i,
    input  logic [      7:0] rx_route_i,
    output logic [    N-1:0] tx_valid_o,
    input  logic [    N-1:0] tx_ready_i,
    output logic [    N-1:0] tx_flow_o,
    output logic [    N-1:0] tx_first_o,
    output logic [    N-1:0] tx_last_o,
    output logic [N*512-1:0] tx_data_o,
    output logic [ N*32-1:0] tx_tag_o,
    output logic [    N-1:0] tx_blocked_o,
    // What becomes of each packet
    output logic [    N-1:0] refused_o,
    output logic [ N*32-1:0] refused_tag_o,
    output logic [  N*8-1:0] refused_reason_o,
    output logic [    N-1:0] routed_o,
    output logic [ N*32-1:0] routed_tag_o,
    output logic [ N*64-1:0] routed_ports_o,
    output logic [    N-1:0] discard_o,
    output logic [ N*32-1:0] discard_tag_o,
    output logic [  N*8-1:0] discard_reason_o,
    output logic             idle_o
);
  localparam int CellBits = $clog2(Cells);
  localparam int PortBits = $clog2(N);
  localparam int VlBits = $clog2(Vls);
  localparam int WordsBits = switch_pkg::WordsBits;
  localparam int CountBits = switch_pkg::CountBits;
  localparam int TimeBits = switch_pkg::TimeBits;
  localparam int TagBits = switch_pkg::TagBits;
  localparam int FlitBits = switch_pkg::FlitBits;
  localparam int Streams = 4;

  // The straps are registered, which takes them out of the paths that start at the pins.

  logic [20:0] per_vl_q, shared_q;
  logic [7:0] port_count_q;

  always_ff @(posedge clk_i) {port_count_q, per_vl_q, shared_q} <= {port_count_i, per_vl_i, shared_i};

  // Register accesses. One waits until the router is empty, as they share the tables' RAMs, and is
  // answered in the cycle after that.

  logic [31:0] address_q, wdata_q, port_word_q, high_word_q, router_rdata;
  logic [63:0] port_rdata[N];
  logic [3:0] wstrb_q;
  logic [7:0] addressed_port;
  logic pending_q, is_write_q, router_empty, router_decoded, accesses, at_router, at_port, at_totals;

  assign accesses = pending_q && router_empty;
  assign addressed_port = address_q[19:12];
  assign at_router = router_decoded;
  assign at_port = address_q[31:20] == verbena_regs_pkg::PortBase[31:20] &&
      addressed_port <= port_count_q;
  assign at_totals = switch_pkg::is_within(
      32'(address_q[11:0]), verbena_regs_pkg::PortXmitWordsOffset,
      verbena_regs_pkg::PortArbitrationOffset - verbena_regs_pkg::PortXmitWordsOffset
  );
  assign prdata_o = at_router ? router_rdata : port_word_q;
  assign pslverr_o = pready_o && !at_router && !at_port;

  always_ff @(posedge clk_i) begin
    if (psel_i && !penable_i) {is_write_q, address_q, wdata_q, wstrb_q} <= {pwrite_i, paddr_i, pwdata_i, pstrb_i};
    if (accesses && at_port) begin
      // Reading the low word of a total latches its high word.
      if (at_totals && address_q[2]) port_word_q <= high_word_q;
      else {high_word_q, port_word_q} <= port_rdata[addressed_port[PortBits-1:0]];
    end
  end

  // The links' state is registered, with what follows from their rates.

  logic [N-1:0] link_up_q, repeat_flow_q, part_idle;
  logic [Streams-1:0] usable_streams_q;
  logic [N*N-1:0] slower_q, same_rate_q;  // for each output, the ports that are so
  logic links_change, links_changed_q;

  function automatic logic [TimeBits-1:0] flit_time(input logic [N*32-1:0] times, input int port);
    flit_time = times[port*32+:32];
  endfunction

  assign links_change = link_up_i != link_up_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      pending_q <= 1'b0;
      pready_o <= 1'b0;
      link_up_q <= '0;
      links_changed_q <= 1'b0;
      repeat_flow_q <= '0;
    end else begin
      pending_q <= psel_i && !penable_i || pending_q && !accesses;
      pready_o <= accesses;
      link_up_q <= link_up_i;
      links_changed_q <= links_change;
      repeat_flow_q <= repeat_flow_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (links_change) begin
      usable_streams_q <= '1;
      for (int a = 0; a < N; a++) begin
        for (int s = 1; s < Streams; s++) begin
          if (a != 0 && link_up_i[a] && flit_time(flit_time_i, a) < (s + 1) * 256) begin
            usable_streams_q[s] <= 1'b0;
          end
        end
      end
    end
  end

  // The router

  logic [N-1:0] header_valid, routed_ports;
  logic [CellBits+88:0] headers[N];
  logic [PortBits-1:0] chosen_input, routed_input;
  logic [CellBits-1:0] routed_cell;
  logic [TagBits-1:0] routed_tag;
  logic [WordsBits-1:0] routed_words;
  logic [15:0] routed_pkey;
  logic [3:0] routed_sl, routed_reason;
  logic header_taken, routed, routed_management;

  switch_router #(
      .Ports(N),
      .Cells(Cells)
  ) u_router (
      .clk_i,
      .rst_ni,
      .port_count_i   (port_count_q),
      .hold_i         (pending_q || pready_o),
      .empty_o        (router_empty),
      .read_i         (accesses && !is_write_q),
      .write_i        (accesses && is_write_q),
      .offset_i       (address_q - verbena_regs_pkg::ForwardingBase),
      .wdata_i        (wdata_q),
      .wstrb_i        (wstrb_q),
      .rdata_o        (router_rdata),
      .decoded_o      (router_decoded),
      .header_valid_i (header_valid),
      .chosen_o       (chosen_input),
      .taken_o        (header_taken),
      .header_i       (headers[chosen_input]),
      .valid_o        (routed),
      .input_o        (routed_input),
      .ports_o        (routed_ports),
      .reason_o       (routed_reason),
      .cell_o         (routed_cell),
      .tag_o          (routed_tag),
      .words_o        (routed_words),
      .pkey_o         (routed_pkey),
      .sl_o           (routed_sl),
      .is_management_o(routed_management)
  );

  // The crossbar. What an input gives has an element for each input, and so for the outputs.

  logic [N-1:0] available, filling, read_last, room, requesting, request_discards;
  logic [N*CellBits-1:0] filling_cells;
  logic [N-1:0] grants[N];
  logic [N-1:0] read_ports[N];
  logic [FlitBits-1:0] flits[N];
  logic [TagBits-1:0] flit_tags[N];
  logic [PortBits-1:0] request_inputs[N];
  logic [CellBits-1:0] request_cells[N];
  logic [WordsBits-1:0] request_words[N];

  assign idle_o = part_idle == '1 && !pending_q && !pready_o && !links_changed_q && repeat_flow_q == '0;

  for (genvar p = 0; p < N; p++) begin : gen_port
    logic [11:0] offset;
    logic [31:0] registers_rdata, arbiter_rdata;
    logic [63:0] counters_rdata;
    logic addressed;

    assign addressed = accesses && at_port && addressed_port == p;
    assign offset = address_q[11:0];
    assign port_rdata[p] = counters_rdata | 64'(registers_rdata) | 64'(arbiter_rdata);

    always_ff @(posedge clk_i) begin
      if (links_change) begin
        for (int other = 0; other < N; other++) begin
          slower_q[p*N+other] <= flit_time(flit_time_i, other) > flit_time(flit_time_i, p);
          same_rate_q[p*N+other] <= flit_time(flit_time_i, other) == flit_time(flit_time_i, p);
        end
      end
    end

    logic [Vls-1:0] operational;
    logic [4:0] hoq_life;
    logic [2:0] state, mtu, stall_count;
    logic [15:0] stored_pkey, stored_dlid, sent_dlid;
    logic control_written, stored, queues, inbound_refused, outbound_refused, takes_data;

    assign queues = routed && routed_ports[p];
    assign takes_data = p == 0 || state >= switch_pkg::StateArmed;

    port_registers #(
        .Vls(Vls)
    ) u_registers (
        .clk_i,
        .rst_ni,
        .link_up_i         (link_up_q[p]),
        .write_i           (addressed && is_write_q),
        .offset_i          (offset),
        .wdata_i           (wdata_q),
        .rdata_o           (registers_rdata),
        .state_o           (state),
        .control_written_o (control_written),
        .operational_o     (operational),
        .mtu_o             (mtu),
        .hoq_life_o        (hoq_life),
        .stall_count_o     (stall_count),
        .check_inbound_i   (stored && p != 0),
        .inbound_pkey_i    (stored_pkey),
        .inbound_refused_o (inbound_refused),
        .check_outbound_i  (queues),
        .outbound_pkey_i   (routed_pkey),
        .outbound_refused_o(outbound_refused)
    );

    // As an input

    logic [WordsBits-1:0] stored_words, sent_words;
    logic [VlBits-1:0] limit_vl, update_vl;
    logic [CountBits-1:0] limit_fccl, update_fccl;
    logic [Vls-1:0] update_due;
    logic [CellBits-1:0] read_packet, read_cell, next_cell;
    logic [7:0] filled_flits;
    logic [3:0] refusal;
    logic limit, reads, input_idle;

    input_port #(
        .Ports(N),
        .Vls  (Vls),
        .Cells(Cells)
    ) u_input (
        .clk_i,
        .rst_ni,
        .per_vl_i        (per_vl_q),
        .shared_i        (shared_q),
        .link_up_i       (link_up_q[p]),
        .takes_data_i    (takes_data),
        .rx_valid_i      (rx_valid_i[p]),
        .rx_flow_i       (rx_flow_i[p]),
        .rx_first_i      (rx_first_i[p]),
        .rx_last_i       (rx_last_i[p]),
        .rx_data_i       (rx_data_i[p*FlitBits+:FlitBits]),
        .rx_tag_i        (rx_tag_i[p*TagBits+:TagBits]),
        .rx_route_i      (p == 0 ? rx_route_i : 8'd0),
        .stored_o        (stored),
        .refused_o       (refusal),
        .tag_o           (refused_tag_o[p*TagBits+:TagBits]),
        .words_o         (stored_words),
        .dlid_o          (stored_dlid),
        .pkey_o          (stored_pkey),
        .pkey_refused_i  (inbound_refused),
        .limit_o         (limit),
        .limit_vl_o      (limit_vl),
        .limit_fccl_o    (limit_fccl),
        .update_due_o    (update_due),
        .update_vl_i     (update_vl),
        .update_fccl_o   (update_fccl),
        .header_valid_o  (header_valid[p]),
        .header_o        (headers[p]),
        .header_taken_i  (header_taken && chosen_input == p),
        .routed_i        (routed_o[p]),
        .routed_cell_i   (routed_cell),
        .routed_ports_i  (routed_ports),
        .filling_o       (filling[p]),
        .filling_cell_o  (filling_cells[p*CellBits+:CellBits]),
        .filled_flits_o  (filled_flits),
        .read_i          (reads),
        .read_packet_i   (read_packet),
        .read_cell_i     (read_cell),
        .finished_ports_i(read_last[p] ? read_ports[p] : '0),
        .next_cell_o     (next_cell),
        .flit_o          (flits[p]),
        .flit_tag_o      (flit_tags[p]),
        .idle_o          (input_idle)
    );

    assign refused_o[p] = refusal != switch_pkg::Kept;
    assign refused_reason_o[p*8+:8] = 8'(refusal);
    assign routed_o[p] = routed && routed_input == p;
    assign routed_tag_o[p*TagBits+:TagBits] = routed_tag;
    assign routed_ports_o[p*64+:64] = 64'(routed_ports);

    logic [N-1:0] requests, like_winner;
    logic [PortBits-1:0] winner;

    always_comb begin
      requests = '0;
      if (requesting != '0) begin
        for (int o = 0; o < N; o++) requests[o] = requesting[o] && request_inputs[o] == p;
      end
    end

    always_comb begin
      like_winner = '0;
      if (requests != '0) begin
        for (int o = 0; o < N; o++) like_winner[o] = request_cells[o] == request_cells[winner];
        like_winner = like_winner & same_rate_q[winner*N+:N] &
            (request_discards[winner] ? request_discards : ~request_discards);
      end
    end

    crossbar_input #(
        .Ports  (N),
        .Cells  (Cells),
        .Streams(Streams)
    ) u_crossbar (
        .clk_i,
        .rst_ni,
        .usable_i         (usable_streams_q),
        .available_o      (available[p]),
        .requests_i       (requests),
        .winner_o         (winner),
        .like_winner_i    (like_winner),
        .winner_cell_i    (request_cells[winner]),
        .winner_flits_i   (switch_pkg::flits_of(request_words[winner])),
        .winner_discards_i(request_discards[winner]),
        .grants_o         (grants[p]),
        .filling_i        (filling[p]),
        .filling_cell_i   (filling_cells[p*CellBits+:CellBits]),
        .filled_flits_i   (filled_flits),
        .room_i           (room),
        .read_o           (reads),
        .read_packet_o    (read_packet),
        .read_cell_o      (read_cell),
        .read_ports_o     (read_ports[p]),
        .read_last_o      (read_last[p]),
        .next_cell_i      (next_cell)
    );

    // As an output

    logic [PortBits-1:0] source;
    logic [3:0] vl, reason;
    logic is_read_for, blocked, started, output_idle, transmitter_idle, discards_q;

    assign is_read_for = read_ports[source][p];

    output_port #(
        .Ports(N),
        .Vls  (Vls),
        .Cells(Cells)
    ) u_output (
        .clk_i,
        .rst_ni,
        .is_port0_i         (p == 0),
        .link_up_i          (link_up_q[p]),
        .active_i           (state == switch_pkg::StateActive),
        .operational_i      (operational),
        .mtu_i              (mtu),
        .hoq_life_i         (hoq_life),
        .stall_count_i      (stall_count),
        .read_i             (addressed && !is_write_q),
        .write_i            (addressed && is_write_q),
        .offset_i           (offset),
        .wdata_i            (wdata_q),
        .rdata_o            (arbiter_rdata),
        .routed_i           (queues),
        .routed_input_i     (routed_input),
        .routed_cell_i      (routed_cell),
        .routed_words_i     (routed_words),
        .routed_sl_i        (routed_sl),
        .routed_management_i(routed_management),
        .routed_reason_i    (routed_reason),
        .pkey_refused_i     (outbound_refused),
        .limit_i            (limit),
        .limit_vl_i         (limit_vl),
        .limit_fccl_i       (limit_fccl),
        .available_i        (available),
        .filling_i          (filling),
        .filling_cells_i    (filling_cells),
        .slower_i           (slower_q[p*N+:N]),
        .request_o          (requesting[p]),
        .request_input_o    (request_inputs[p]),
        .request_cell_o     (request_cells[p]),
        .request_words_o    (request_words[p]),
        .request_discard_o  (request_discards[p]),
        .granted_i          (grants[request_inputs[p]][p]),
        .finished_i         (is_read_for && read_last[source]),
        .source_o           (source),
        .vl_o               (vl),
        .reason_o           (reason),
        .blocked_o          (blocked),
        .idle_o             (output_idle)
    );

    link_transmitter #(
        .Vls  (Vls),
        .Width(FlitBits)
    ) u_transmitter (
        .clk_i,
        .rst_ni,
        .link_up_i     (link_up_q[p]),
        .is_port0_i    (p == 0),
        .room_o        (room[p]),
        .reserve_i     (is_read_for && reason == switch_pkg::Kept),
        .reserve_last_i(read_last[source]),
        .flit_i        (flits[source]),
        .tag_i         (flit_tags[source]),
        .vl_i          (vl),
        .update_due_i  (update_due | (takes_data && (control_written || repeat_flow_q[p]) ? operational : '0)),
        .update_vl_o   (update_vl),
        .update_fccl_i (update_fccl),
        .tx_valid_o    (tx_valid_o[p]),
        .tx_ready_i    (tx_ready_i[p]),
        .tx_flow_o     (tx_flow_o[p]),
        .tx_first_o    (tx_first_o[p]),
        .tx_last_o     (tx_last_o[p]),
        .tx_data_o     (tx_data_o[p*FlitBits+:FlitBits]),
        .tx_tag_o      (tx_tag_o[p*TagBits+:TagBits]),
        .started_o     (started),
        .words_o       (sent_words),
        .dlid_o        (sent_dlid),
        .idle_o        (transmitter_idle)
    );

    always_ff @(posedge clk_i or negedge rst_ni) begin
      if (!rst_ni) discards_q <= 1'b0;
      else discards_q <= is_read_for && reason != switch_pkg::Kept;
    end

    assign discard_o[p] = discards_q;
    assign discard_tag_o[p*TagBits+:TagBits] = flit_tags[source];
    assign discard_reason_o[p*8+:8] = 8'(reason);
    assign tx_blocked_o[p] = blocked && transmitter_idle;
    assign part_idle[p] = input_idle && output_idle && transmitter_idle && !discards_q && !control_written;

    // Port 0 has no link, and counts nothing.
    port_counters u_counters (
        .clk_i,
        .rst_ni,
        .sent_i          (started && p != 0 && link_up_q[p]),
        .sent_words_i    (sent_words),
        .sent_dlid_i     (sent_dlid),
        .received_i      (stored && p != 0),
        .received_words_i(stored_words),
        .received_dlid_i (stored_dlid),
        .discarded_i     (discards_q && reason >= switch_pkg::Inactive && reason <= switch_pkg::TooOld),
        .overrun_i       (refusal == switch_pkg::Overrun),
        .waiting_i       (tx_blocked_o[p] && tx_ready_i[p]),
        .offset_i        (offset),
        .rdata_o         (counters_rdata)
    );
  end
endmodule
