// Queues the packets for one output by VL, chooses the next, and asks its input for the crossbar.
// VL15 goes first, then packets that are to be discarded, then the data VL that the arbiter grants
// among those with credits.
module output_port #(
    parameter  int Ports    = 9,  // port 0 included
    parameter  int Vls      = 8,
    parameter  int Cells    = 8192,
    localparam int CellBits = $clog2(Cells),
    localparam int PortBits = $clog2(Ports),
    localparam int VlBits   = $clog2(Vls)
) (
    input  logic                             clk_i,
    input  logic                             rst_ni,
    input  logic                             is_port0_i,       // it has no VLs, credits or checks
    input  logic                             link_up_i,
    input  logic                             active_i,
    input  logic [                  Vls-1:0] operational_i,
    input  logic [                      2:0] mtu_i,
    input  logic [                      4:0] hoq_life_i,
    input  logic [                      2:0] stall_count_i,
    // The arbiter's registers. No packet is routed in the cycle of an access.
    input  logic                             read_i,
    input  logic                             write_i,
    input  logic [                     11:0] offset_i,
    input  logic [                     31:0] wdata_i,
    output logic [                     31:0] rdata_o,
    // From the router
    input  logic                             routed_i,
    input  logic [             PortBits-1:0] routed_input_i,
    input  logic [             CellBits-1:0] routed_cell_i,
    input  logic [switch_pkg::WordsBits-1:0] routed_words_i,
    input  logic [                      3:0] routed_sl_i,
    input  logic                             routed_management_i,
    input  logic [                      3:0] routed_reason_i,
    input  logic                             pkey_refused_i,
    // The other end's FCCL
    input  logic                             limit_i,
    input  logic [               VlBits-1:0] limit_vl_i,
    input  logic [switch_pkg::CountBits-1:0] limit_fccl_i,
    // The inputs; see output_queues
    input  logic [                Ports-1:0] available_i,
    input  logic [                Ports-1:0] filling_i,
    input  logic [       Ports*CellBits-1:0] filling_cells_i,
    input  logic [                Ports-1:0] slower_i,
    // The allocator answers a request within the cycle.
    output logic                             request_o,
    output logic [             PortBits-1:0] request_input_o,
    output logic [             CellBits-1:0] request_cell_o,
    output logic [switch_pkg::WordsBits-1:0] request_words_o,
    output logic                             request_discard_o,
    input  logic                             granted_i,
    input  logic                             finished_i,       // the input has read the last flit
    // The packet that was last granted
    output logic [             PortBits-1:0] source_o,
    output logic [                      3:0] vl_o,
    output logic [                      3:0] reason_o,
    output logic                             blocked_o,        // data waits, and none may go
    output logic                             idle_o
);
  localparam int WordsBits = switch_pkg::WordsBits;
  localparam int CountBits = switch_pkg::CountBits;
  localparam int ManagementLane = Vls;
  localparam int DiscardLane = Vls + 1;
  localparam int Lanes = Vls + 2;
  localparam int LaneBits = $clog2(Lanes);
  localparam int EntryBits = 4 + WordsBits + CellBits;
  // The most that a packet may have beside its payload, from the LRH to the ICRC.
  localparam int HeaderWords = 21;

  // A routed packet gets its VL, and the output's checks.

  logic [3:0] mapped_vl, verdict;
  logic [LaneBits-1:0] push_lane;
  logic [15:0] operational;

  assign operational = 16'(operational_i);

  always_comb begin
    verdict   = routed_reason_i;
    push_lane = LaneBits'(ManagementLane);
    if (routed_i && verdict == switch_pkg::Kept && !is_port0_i && !routed_management_i) begin
      push_lane = LaneBits'(mapped_vl);
      if (!active_i) verdict = switch_pkg::Inactive;
      else if (!operational[mapped_vl]) verdict = switch_pkg::NoVl;
      else if (32'(routed_words_i) > (32 << mtu_i) + HeaderWords) verdict = switch_pkg::TooLarge;
      else if (pkey_refused_i) verdict = switch_pkg::OutboundPkey;
    end
    if (verdict != switch_pkg::Kept) push_lane = LaneBits'(DiscardLane);
  end

  logic [Lanes-1:0] occupied, offers, offers_discard;
  logic [Lanes*64-1:0] offered;
  logic [Vls-1:0] too_old;
  logic [LaneBits-1:0] lane;

  output_queues #(
      .Ports   (Ports),
      .Lanes   (Lanes),
      .Cells   (Cells),
      .InfoBits(4 + WordsBits)
  ) u_queues (
      .clk_i,
      .rst_ni,
      .push_i          (routed_i),
      .push_lane_i     (push_lane),
      .push_input_i    (routed_input_i),
      .push_entry_i    ({verdict, routed_words_i, routed_cell_i}),
      .occupied_o      (occupied),
      .available_i,
      .filling_i,
      .filling_cells_i,
      .slower_i,
      .discarding_i    ({1'b1, !link_up_i, active_i ? too_old : {Vls{1'b1}}}),
      .offers_o        (offers),
      .offers_discard_o(offers_discard),
      .offered_o       (offered),
      .pop_i           (granted_i),
      .pop_lane_i      (lane),
      .pop_input_i     (request_input_o)
  );

  // The choice

  logic [Vls*CountBits-1:0] credits;
  logic [Vls-1:0] ready, grant;
  logic [3:0] queued_reason;
  logic busy_q, may_ask, asks_for_data, sends_data, has_credits;
  logic [CountBits-1:0] unused_fctbs;

  // The arbiter counts no packet in the cycle of a write.
  assign may_ask = !busy_q && offers != '0 && !write_i;
  assign asks_for_data = may_ask && !offers[ManagementLane] && offers_discard == '0;

  always_comb begin
    ready = '0;
    if (asks_for_data) begin
      for (int vl = 0; vl < Vls; vl++) begin
        ready[vl] = offers[vl] && credits[vl*CountBits+:CountBits] >=
            switch_pkg::blocks_of(offered[vl*64+CellBits+:WordsBits]);
      end
    end
  end

  assign request_o = may_ask && (!asks_for_data || grant != '0);

  always_comb begin
    lane = LaneBits'(ManagementLane);
    if (request_o && !offers[ManagementLane]) begin
      lane = LaneBits'(switch_pkg::next_in_turn(asks_for_data ? 64'(grant) : 64'(offers_discard), '1));
    end
  end

  assign {request_input_o, queued_reason, request_words_o, request_cell_o} =
      offered[lane*64+:PortBits+EntryBits];
  assign request_discard_o = offers_discard[lane];
  assign sends_data = granted_i && asks_for_data;

  credit_sender #(
      .NumVls(Vls)
  ) u_credits (
      .clk_i,
      .rst_ni,
      .restart_i    (!link_up_i),
      .limit_i,
      .limit_vl_i,
      .fccl_i       (limit_fccl_i),
      .send_i       (sends_data),
      .send_vl_i    (VlBits'(lane)),
      .send_blocks_i(switch_pkg::blocks_of(request_words_o)),
      .accepted_o   (has_credits),
      .fctbs_o      (unused_fctbs),
      .credits_o    (credits)
  );

  logic [31:0] sl2vl_q[2*2**PortBits];
  logic [31:0] sl2vl_wdata;
  logic [PortBits:0] sl2vl_address;
  logic writes_sl2vl, unused_reads_sl2vl;

  vl_arbiter #(
      .Vls   (Vls),
      .Inputs(2 ** PortBits)
  ) u_arbiter (
      .clk_i,
      .rst_ni,
      .read_i,
      .write_i,
      .addr_i     (offset_i),
      .wdata_i,
      .rdata_o,
      .map_i      (routed_i),
      .input_i    (routed_input_i),
      .sl_i       (routed_sl_i),
      .vl_o       (mapped_vl),
      .ready_i    (ready),
      .grant_o    (grant),
      .charge_i   (sends_data),
      .words_i    (15'(request_words_o)),
      .ram_read_o (unused_reads_sl2vl),
      .ram_write_o(writes_sl2vl),
      .ram_addr_o (sl2vl_address),
      .ram_wdata_o(sl2vl_wdata),
      .ram_rdata_i(sl2vl_q[sl2vl_address])
  );

  logic [Vls-1:0] popped_vls;

  assign popped_vls = Vls'(granted_i) << lane;

  head_of_queue_timer #(
      .Vls(Vls)
  ) u_head_timer (
      .clk_i,
      .rst_ni,
      .life_i      (hoq_life_i),
      .stall_count_i,
      .restart_i   (!active_i || write_i && 32'(offset_i) == verbena_regs_pkg::PortPolicyOffset),
      .waiting_i   (occupied[Vls-1:0]),
      .sent_i      (sends_data ? popped_vls : '0),
      .discarded_i (sends_data ? '0 : popped_vls),
      .discarding_o(too_old),
      .idle_o
  );

  always_ff @(posedge clk_i) begin
    if (writes_sl2vl) sl2vl_q[sl2vl_address] <= sl2vl_wdata;
    if (granted_i) begin
      source_o <= request_input_o;
      vl_o <= 32'(lane) < Vls ? 4'(lane) : switch_pkg::ManagementVl;
      reason_o <= !request_discard_o || 32'(lane) == DiscardLane ? queued_reason :
          32'(lane) < Vls && active_i ? switch_pkg::TooOld : switch_pkg::Inactive;
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) busy_q <= 1'b0;
    else busy_q <= granted_i || busy_q && !finished_i;
  end

  assign blocked_o = asks_for_data && grant == '0;

  logic unused_occupied;
  assign unused_occupied = ^occupied[Lanes-1:Vls];

  always_ff @(posedge clk_i) begin
    no_data_is_sent_without_credit :
    assert (!(granted_i && 32'(lane) < Vls && !request_discard_o) || has_credits);
    only_requests_are_granted : assert (!granted_i || request_o);
  end
endmodule
