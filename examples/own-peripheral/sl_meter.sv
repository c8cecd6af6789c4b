// Counts the data packets that a chip receives by service level, and interrupts when a count reaches
// a threshold. sl_meter.toml has its registers, and docs/peripherals.md its ports.
module sl_meter
  import sl_meter_regs_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        psel_i,
    input  logic        penable_i,
    input  logic        pwrite_i,
    input  logic [15:0] paddr_i,
    input  logic [31:0] pwdata_i,
    output logic [31:0] prdata_o,
    output logic        pready_o,
    output logic        irq_o,
    input  logic        event_valid_i,
    input  logic [ 2:0] event_kind_i,
    input  logic [63:0] event_lrh_i
);
  localparam logic [2:0] Received = 3'd0;

  logic [31:0] counts_q[SlMeterCountCount];
  logic [31:0] threshold_q, count_read_q, new_count;
  logic [SlMeterReachedSlsWidth-1:0] reached_q, cleared, reaching;
  logic [3:0] vl, sl;
  logic counts, writes, at_count, has_waited_q, unused_lrh;

  assign vl = event_lrh_i[63:60];
  assign sl = event_lrh_i[55:52];
  assign unused_lrh = ^{event_lrh_i[59:56], event_lrh_i[51:0]};
  assign counts = event_valid_i && event_kind_i == Received && vl != 4'd15;
  assign new_count = counts_q[sl] + 1'b1;
  assign reaching = 16'(counts && new_count == threshold_q) << sl;

  assign writes = psel_i && penable_i && pwrite_i;
  assign at_count = 32'(paddr_i) >= SlMeterCountOffset;
  assign cleared = writes && 32'(paddr_i) == SlMeterReachedOffset ? pwdata_i[15:0] : '0;
  assign pready_o = !at_count || has_waited_q;
  assign prdata_o = at_count ? count_read_q :
      32'(paddr_i) == SlMeterThresholdOffset ? threshold_q : 32'(reached_q);
  assign irq_o = reached_q != '0;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      counts_q <= '{default: '0};
      {threshold_q, count_read_q, reached_q, has_waited_q} <= '0;
    end else begin
      if (counts) counts_q[sl] <= new_count;
      if (writes && 32'(paddr_i) == SlMeterThresholdOffset) threshold_q <= pwdata_i;
      reached_q <= reached_q & ~cleared | reaching;
      has_waited_q <= psel_i && penable_i && !pready_o;
      if (psel_i && penable_i) count_read_q <= counts_q[paddr_i[5:2]];
    end
  end
endmodule
