// Both ends of InfiniBand link-level flow control for one port, and the accounts of its input
// buffer. This module takes one operation a cycle, on one VL; its two parts have a strobe for each
// operation. The contract is in docs/blocks/credit_control.md.
module credit_control #(
    parameter int unsigned NumVls     = 15,  // at least 2
    parameter int unsigned CountWidth = 12,  // of FCTBS, FCCL and ABR
    parameter int unsigned PoolWidth  = 21   // of a pool's size in blocks; more than CountWidth
) (
    input  logic                      clk_i,
    input  logic                      rst_ni,
    // Straps
    input  logic [     PoolWidth-1:0] per_vl_i,
    input  logic [     PoolWidth-1:0] shared_i,
    // The operation, and its outcome in the same cycle
    input  logic [               2:0] op_i,
    input  logic [$clog2(NumVls)-1:0] vl_i,
    input  logic [    CountWidth-1:0] blocks_i,
    output logic                      accepted_o,
    output logic                      update_due_o,
    // The state of vl_i before the operation
    output logic [    CountWidth-1:0] credits_o,
    output logic [    CountWidth-1:0] fctbs_o,
    output logic [    CountWidth-1:0] fccl_o,
    output logic [       PoolWidth:0] capacity_o
);

  localparam logic [2:0] OpRestart = 3'd1;
  localparam logic [2:0] OpSend = 3'd2;
  localparam logic [2:0] OpLimit = 3'd3;
  localparam logic [2:0] OpReceive = 3'd4;
  localparam logic [2:0] OpRelease = 3'd5;
  localparam logic [2:0] OpTotal = 3'd6;

  logic [NumVls*CountWidth-1:0] credits;
  logic [NumVls-1:0] updates_due;
  logic sent, received;

  credit_sender #(
      .NumVls    (NumVls),
      .CountWidth(CountWidth)
  ) u_sender (
      .clk_i,
      .rst_ni,
      .restart_i    (op_i == OpRestart),
      .limit_i      (op_i == OpLimit),
      .limit_vl_i   (vl_i),
      .fccl_i       (blocks_i),
      .send_i       (op_i == OpSend),
      .send_vl_i    (vl_i),
      .send_blocks_i(blocks_i),
      .accepted_o   (sent),
      .fctbs_o,
      .credits_o    (credits)
  );

  credit_receiver #(
      .NumVls    (NumVls),
      .CountWidth(CountWidth),
      .PoolWidth (PoolWidth)
  ) u_receiver (
      .clk_i,
      .rst_ni,
      .per_vl_i,
      .shared_i,
      .restart_i       (op_i == OpRestart),
      .receive_i       (op_i == OpReceive),
      .total_i         (op_i == OpTotal),
      .arrival_vl_i    (vl_i),
      .arrival_blocks_i(blocks_i),
      .accepted_o      (received),
      .release_i       (op_i == OpRelease),
      .release_vl_i    (vl_i),
      .release_blocks_i(blocks_i),
      .update_due_o    (updates_due),
      .query_vl_i      (vl_i),
      .fccl_o,
      .capacity_o
  );

  assign credits_o = credits[vl_i*CountWidth+:CountWidth];
  assign accepted_o = sent || received;
  assign update_due_o = updates_due != '0;
endmodule
