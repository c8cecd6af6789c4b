// Both ends of InfiniBand link-level flow control for one port, and the accounts of its input
// buffer. One operation a cycle, on one VL. The contract is in docs/blocks/credit_control.md.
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

  // Half the counters' range, so that a limit ahead can be told from one behind.
  localparam logic [CountWidth-1:0] MaxCredits = 1 << (CountWidth - 1);

  function automatic logic [PoolWidth-1:0] smaller(input logic [PoolWidth-1:0] a,
                                                   input logic [PoolWidth-1:0] b);
    smaller = a < b ? a : b;
  endfunction

  function automatic logic [CountWidth-1:0] offer(input logic [PoolWidth-1:0] free);
    offer = free > PoolWidth'(MaxCredits) ? MaxCredits : free[CountWidth-1:0];
  endfunction

  // These arrays have no reset, so they can be RAM. An entry reads as zero until its valid bit is
  // set, which also lets a restart clear every VL's counters in one cycle.
  logic [3*CountWidth-1:0] counters_q[NumVls];
  logic [ 2*PoolWidth-1:0] accounts_q[NumVls];
  logic [NumVls-1:0] counters_valid_q, accounts_valid_q;
  logic [PoolWidth-1:0] lent_d, lent_q;  // from the shared pool, to all VLs

  logic [CountWidth-1:0] fctbs, fctbs_d;
  logic [CountWidth-1:0] heard, heard_d;  // the other end's FCCL
  logic [CountWidth-1:0] abr, abr_d;  // adjusted blocks received
  logic [PoolWidth-1:0] own, own_d;  // blocks held in the VL's own pool
  logic [PoolWidth-1:0] borrowed, borrowed_d;  // and in the shared one

  assign {fctbs, heard, abr} = counters_valid_q[vl_i] ? counters_q[vl_i] : '0;
  assign {own, borrowed} = accounts_valid_q[vl_i] ? accounts_q[vl_i] : '0;

  logic [CountWidth-1:0] ahead;
  logic [PoolWidth-1:0] size, room, loan, repaid;

  assign ahead = heard - fctbs;
  assign size = PoolWidth'(blocks_i);
  // Shared space is never promised: several VLs could claim it at once.
  assign room = per_vl_i - own;
  assign loan = smaller(size, shared_i - lent_q);
  assign repaid = smaller(size, borrowed);

  assign credits_o = ahead <= MaxCredits ? ahead : '0;
  assign fctbs_o = fctbs;
  assign fccl_o = abr + offer(room);
  assign capacity_o = {1'b0, per_vl_i} + {1'b0, borrowed};

  always_comb begin
    fctbs_d = fctbs;
    heard_d = heard;
    abr_d = abr;
    own_d = own;
    borrowed_d = borrowed;
    lent_d = lent_q;
    accepted_o = 1'b0;
    case (op_i)
      OpSend: begin
        accepted_o = blocks_i <= credits_o;
        if (accepted_o) fctbs_d = fctbs + blocks_i;
      end
      OpLimit: heard_d = blocks_i;
      OpReceive: begin
        accepted_o = size <= room;
        if (accepted_o) begin
          abr_d = abr + blocks_i;
          own_d = own + (size - loan);
          borrowed_d = borrowed + loan;
          lent_d = lent_q + loan;
        end
      end
      OpRelease: begin
        own_d = own - (size - repaid);
        borrowed_d = borrowed - repaid;
        lent_d = lent_q - repaid;
      end
      OpTotal: abr_d = blocks_i;
      default: ;
    endcase
  end

  assign update_due_o = abr_d + offer(per_vl_i - own_d) != fccl_o;

  logic write;
  assign write = op_i >= OpSend && op_i <= OpTotal;

  always_ff @(posedge clk_i) begin
    if (write) begin
      counters_q[vl_i] <= {fctbs_d, heard_d, abr_d};
      accounts_q[vl_i] <= {own_d, borrowed_d};
    end
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      counters_valid_q <= '0;
      accounts_valid_q <= '0;
      lent_q <= '0;
    end else if (op_i == OpRestart) begin
      counters_valid_q <= '0;
    end else if (write) begin
      counters_valid_q <= counters_valid_q | NumVls'(1) << vl_i;
      accounts_valid_q <= accounts_valid_q | NumVls'(1) << vl_i;
      lent_q <= lent_d;
    end
  end

`ifdef FORMAL
  // The solver picks one VL and the straps. That VL's credits and contents are counted again here,
  // from the pins alone.
  (* anyconst *) logic [$clog2(NumVls)-1:0] f_vl;
  (* anyconst *) logic [PoolWidth-1:0] f_per_vl;
  (* anyconst *) logic [PoolWidth-1:0] f_shared;
  logic [CountWidth-1:0] f_sent_q, f_limit_q;
  logic [PoolWidth+1:0] f_held_q;
  logic f_here;

  assign f_here = vl_i == f_vl;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {f_sent_q, f_limit_q} <= '0;
      f_held_q <= '0;
    end else if (op_i == OpRestart) begin
      {f_sent_q, f_limit_q} <= '0;
    end else if (f_here) begin
      if (op_i == OpLimit) f_limit_q <= blocks_i;
      if (op_i == OpSend && accepted_o) f_sent_q <= f_sent_q + blocks_i;
      if (op_i == OpReceive && accepted_o) f_held_q <= f_held_q + blocks_i;
      if (op_i == OpRelease) f_held_q <= f_held_q - blocks_i;
    end
  end

  logic [CountWidth-1:0] f_fctbs, f_heard, f_abr, f_window, f_credits;
  logic [PoolWidth-1:0] f_own, f_borrowed;

  assign {f_fctbs, f_heard, f_abr} = counters_valid_q[f_vl] ? counters_q[f_vl] : '0;
  assign {f_own, f_borrowed} = accounts_valid_q[f_vl] ? accounts_q[f_vl] : '0;
  assign f_window = f_limit_q - f_sent_q;
  assign f_credits = f_window > 2 ** (CountWidth - 1) ? '0 : f_window;

  always_comb begin
    assume (vl_i < NumVls && f_vl < NumVls);
    assume (per_vl_i == f_per_vl && shared_i == f_shared);
    if (op_i == OpRelease) assume (blocks_i <= {1'b0, own} + borrowed);

    assert (f_fctbs == f_sent_q && f_heard == f_limit_q);
    if (f_here && op_i == OpSend) assert (accepted_o == (blocks_i <= f_credits));
  end

  // A sum over all VLs is beyond a SAT solver unless the block is small.
  if (NumVls <= 4) begin : gen_prove_pools
    logic [PoolWidth+1:0] f_loans;

    always_comb begin
      f_loans = '0;
      for (int vl = 0; vl < NumVls; vl++) begin
        f_loans = f_loans + (accounts_valid_q[vl] ? accounts_q[vl][PoolWidth-1:0] : '0);
      end
      assert (f_loans == lent_q && lent_q <= shared_i);
      assert (f_own <= per_vl_i && f_held_q == f_own + f_borrowed);
      if (f_here) assert (f_held_q <= capacity_o);
    end
  end
`endif

endmodule
