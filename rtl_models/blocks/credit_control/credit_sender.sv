// The sending end of InfiniBand link-level flow control: each VL's FCTBS, and the other end's FCCL.
// A send and a new limit may fall in the same cycle.
module credit_sender #(
    parameter int unsigned NumVls     = 15,  // at least 2
    parameter int unsigned CountWidth = 12
) (
    input  logic                         clk_i,
    input  logic                         rst_ni,
    input  logic                         restart_i,     // the link is down: all counters go to 0
    input  logic                         limit_i,
    input  logic [   $clog2(NumVls)-1:0] limit_vl_i,
    input  logic [       CountWidth-1:0] fccl_i,
    input  logic                         send_i,
    input  logic [   $clog2(NumVls)-1:0] send_vl_i,
    input  logic [       CountWidth-1:0] send_blocks_i,
    output logic                         accepted_o,    // the send has its credits
    output logic [       CountWidth-1:0] fctbs_o,       // of send_vl_i, before the send
    output logic [NumVls*CountWidth-1:0] credits_o      // of every VL, VL 0 lowest
);
  // Half the counters' range, so that a limit ahead can be told from one behind.
  localparam logic [CountWidth-1:0] MaxCredits = 1 << (CountWidth - 1);

  // These arrays have no reset. An entry reads as zero until its valid bit is set, which also lets
  // a restart clear every VL in one cycle.
  logic [CountWidth-1:0] fctbs_q[NumVls];
  logic [CountWidth-1:0] fccl_q[NumVls];
  logic [NumVls-1:0] fctbs_valid_q, fccl_valid_q;
  logic [CountWidth-1:0] send_fccl;

  function automatic logic [CountWidth-1:0] credits_of(input logic [CountWidth-1:0] fccl,
                                                       input logic [CountWidth-1:0] fctbs);
    logic [CountWidth-1:0] ahead;
    ahead = fccl - fctbs;
    credits_of = ahead > MaxCredits ? '0 : ahead;
  endfunction

  for (genvar vl = 0; vl < NumVls; vl++) begin : gen_credits
    assign credits_o[vl*CountWidth+:CountWidth] =
        credits_of(fccl_valid_q[vl] ? fccl_q[vl] : '0, fctbs_valid_q[vl] ? fctbs_q[vl] : '0);
  end

  assign fctbs_o = fctbs_valid_q[send_vl_i] ? fctbs_q[send_vl_i] : '0;
  assign send_fccl = fccl_valid_q[send_vl_i] ? fccl_q[send_vl_i] : '0;
  assign accepted_o = send_i && send_blocks_i <= credits_of(send_fccl, fctbs_o);

  always_ff @(posedge clk_i) begin
    if (accepted_o) fctbs_q[send_vl_i] <= fctbs_o + send_blocks_i;
    if (limit_i) fccl_q[limit_vl_i] <= fccl_i;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      fctbs_valid_q <= '0;
      fccl_valid_q  <= '0;
    end else begin
      fctbs_valid_q <= restart_i ? '0 : fctbs_valid_q | NumVls'(accepted_o) << send_vl_i;
      fccl_valid_q  <= restart_i ? '0 : fccl_valid_q | NumVls'(limit_i) << limit_vl_i;
    end
  end

`ifdef FORMAL
  // The solver picks one VL, whose credits are counted again here from the pins alone.
  (* anyconst *) logic [$clog2(NumVls)-1:0] f_vl;
  logic [CountWidth-1:0] f_sent_q, f_limit_q, f_window, f_credits;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {f_sent_q, f_limit_q} <= '0;
    end else if (restart_i) begin
      {f_sent_q, f_limit_q} <= '0;
    end else begin
      if (limit_i && limit_vl_i == f_vl) f_limit_q <= fccl_i;
      if (accepted_o && send_vl_i == f_vl) f_sent_q <= f_sent_q + send_blocks_i;
    end
  end

  assign f_window  = f_limit_q - f_sent_q;
  assign f_credits = f_window > 2 ** (CountWidth - 1) ? '0 : f_window;

  always_comb begin
    assume (f_vl < NumVls && send_vl_i < NumVls && limit_vl_i < NumVls);
    assert ((fctbs_valid_q[f_vl] ? fctbs_q[f_vl] : '0) == f_sent_q);
    assert ((fccl_valid_q[f_vl] ? fccl_q[f_vl] : '0) == f_limit_q);
    if (send_i && send_vl_i == f_vl) assert (accepted_o == (send_blocks_i <= f_credits));
  end
`endif
endmodule
